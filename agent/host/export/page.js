// Draws the report's totals, flame graph, hot paths and lists. The view's field `metric` chooses
// between instructions and cycles, and `paths` has the numbers of the open hot paths.
const metric = () => byId('metric').value;
const shareOf = row => row.shares[metric() === 'cycles' ? 1 : 0];
const lastPart = path => path.slice(path.lastIndexOf('/') + 1);
const hasLoss = data.loss.some(loss => loss.affects_totals);
const GROUP_COLOUR = '#c5cdd8';

function describeCycles() {
  const timed = data.instructions_with_cycles;

  return `cycles, ${(data.cycles / timed).toFixed(2)} an instruction` +
    (timed < data.instructions ? `, in the ${percent(timed / data.instructions)} with cycle counts` : '');
}

function drawTotals() {
  const subject = data.inputs.join(', ') + (data.mark ? `, test ${data.mark}` : '');

  byId('inputs').textContent = subject;
  document.title = `coretap: ${subject}`;
  addTile(grouped(data.instructions), 'instructions');
  if (data.cycles) addTile(grouped(data.cycles), describeCycles());
  addTile(grouped(data.trace_bytes), 'bytes of trace');
  if (data.marks.length) addTile(data.marks.length, data.marks.length > 1 ? 'tests' : 'test');
  if (data.coverage !== null) addTile(percent(data.coverage), 'of the run traced');
  if (data.retired?.kernel) {
    addTile(percent(data.retired.kernel / (data.retired.user + data.retired.kernel)),
      `ran in the kernel${data.counted === data.instructions ? '; --all-user --all-kernel shows it' : ''}`);
  }
  if (data.agent_load !== null) addTile(percent(data.agent_load), 'of a core for the agent');
  if (data.whole_stacks !== null) addTile(percent(data.whole_stacks), 'with a whole stack');
  addTile(hasLoss ? 'Some' : 'No', 'trace lost', hasLoss ? 'bad' : '');
  addTile(data.incomplete ? 'Incomplete' : 'Complete', data.incomplete ?? 'nothing that ran is missing',
    data.incomplete ? 'bad' : '');
}

function offerMetrics() {
  for (const name of new Set([data.metric, 'instructions', ...(data.cycles ? ['cycles'] : [])]))
    add(byId('metric'), 'option', `By ${name}`).value = name;
  byId('metric').hidden = !data.cycles;
  bindChoice(byId('metric'), 'metric');
}

function colourOf(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return `hsl(${12 + hash % 38} 88% ${66 + hash % 13}%)`;
}

// From a share to the further end of Wilson's interval. There is at least one draw.
function errorOfShare(share) {
  const k = Math.min(data.error_scale ?? 0, 1.96) ** 2, pull = k / (1 + k);

  return pull * Math.abs(share - 0.5) + Math.sqrt(pull * ((1 - pull) * share * (1 - share) + pull / 4));
}

function drawFlameGraph() {
  const CALLS = 0, column = () => (metric() === 'cycles' ? 2 : 1);
  const tree = new CallTree(data.frames, data.wholes);
  const about = data.error_scale ? 'about ' : '';
  const estimate = count => grouped(about ? Number(count.toPrecision(2)) : count);
  const describeCost = cost => {
    const share = cost / (data.wholes[column()] || 1), error = errorOfShare(share);

    return `${about}${estimate(cost)} ${metric()} (${describeShare(share, error)})`;
  };

  new FlameGraph(byId('flame-section'), {
    tree: () => tree,
    column,
    colourOf: frame => (tree.isGroup(frame) ? GROUP_COLOUR : colourOf(tree.name(frame))),
    describe: frame => describeCost(tree.totals[column()][frame]) + (tree.isGroup(frame) ? ''
      : `, ${estimate(tree.own[column()][frame])} its own, ${counted(tree.own[CALLS][frame], about ? 'traced call' : 'call')}`),
    describeSum: counts => describeCost(counts[column()]),
  }, ['metric']);
}

function drawPath(path) {
  const details = add(byId('paths'), 'details'), summary = add(details, 'summary');
  const table = add(details, 'table');

  add(summary, 'b', `${describeShare(path.share, path.share_error)} ${path.label} `);
  add(summary, 'span', `${counted(path.count, 'time')}, ${lastPart(path.image)}`, 'faint');
  for (const line of path.lines) {
    const row = addRow(table, [`${lastPart(line.file)}:${line.line}`, 'number faint'],
      [line.text?.trim() ?? '']);

    row.title = line.file;
    if (line.inlined) add(row.lastChild, 'span', `inlined ${line.inlined}`, 'note faint');
  }
  add(details, 'p', path.label + path.offsets, 'faint');
}

// Makes a list of <details> one tab stop, and keeps the numbers of the open items in a field of the
// view. `fill` is called with an item and its index before the item first opens.
function bindDetails(list, name, openAtFirst, fill = () => {}) {
  const items = [...list.children], filled = new Set();
  const openNumbers = () => new Set(view.get(name)?.split('-').map(Number).filter(Boolean) ?? openAtFirst);

  items.forEach((item, i) => {
    item.firstChild.onclick = event => {
      const numbers = openNumbers();

      event.preventDefault();
      if (!numbers.delete(i + 1)) numbers.add(i + 1);
      view.change({ [name]: [...numbers].join('-') || 'none' });
    };
  });
  shareTabStop(list, 'summary');
  view.watch([name], () => {
    const numbers = openNumbers();

    items.forEach((item, i) => {
      item.open = numbers.has(i + 1);
      if (!item.open || filled.has(i)) return;
      filled.add(i);
      fill(item, i);
    });
  });
}

// Lists the leading rows in the chosen metric. `finish` is given each line and its row.
function drawList(id, rows, cellsOf, finish = () => {}) {
  const leading = [...rows].sort((a, b) => shareOf(b)[0] - shareOf(a)[0] || b[metric()] - a[metric()])
    .slice(0, (id !== 'tests' && data.top) || rows.length);

  byId(id).parentNode.hidden = !rows.length;
  byId(id).replaceChildren();
  addRow(byId(id), ['Share', 'number faint'], [metric().replace(/^./, first => first.toUpperCase()), 'number faint'],
    ...(rows.length ? cellsOf(rows[0]).map(() => []) : []));
  for (const row of leading)
    finish(addRow(byId(id), [describeShare(...shareOf(row)), 'number'], [grouped(row[metric()]), 'number'],
      ...cellsOf(row)), row);
}

offerMetrics();
drawTotals();
drawFlameGraph();
if (data.source_left_out) byId('source-note').textContent = `Note: ${data.source_left_out}`;
data.paths.forEach(drawPath);
bindDetails(byId('paths'), 'paths', [1, 2, 3]);
view.watch(['metric'], () => {
  byId('paths-note').textContent =
    `Shares of the instructions${metric() === 'cycles' ? ', since paths have no cycle counts' : ''}.`;
  drawList('tests', data.marks, row => [[row.label]]);
  drawList('processes', data.processes, row => [[row.comm], [row.pid, 'number faint']]);
  drawList('threads', data.threads, row => [[row.comm], [row.tid, 'number faint']]);
});
