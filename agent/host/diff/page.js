// Draws a comparison. The view's field `test` chooses the flame graph, and `side` its widths.
const BASE = 0, NEW = 1;
const comparesShares = Object.keys(data.partial).length > 0;
const [run] = data.run;
const signed = (number, places) => `${number < 0 ? '' : '+'}${number.toFixed(places)}`;

// Each of these takes a pair of counts, and the pair that they are part of.
const shareOf = (counts, whole, side) => (counts[side] ?? 0) / (whole[side] || 1);

// Half the 95% interval of the change in a share. A test has only its part of the run's bursts.
function errorOf(counts, whole) {
  const mean = (shareOf(counts, whole, BASE) + shareOf(counts, whole, NEW)) / 2;
  const variance = side => data.error_scales[side] ** 2 * data.run[0][1 + side] / (whole[side] || Infinity);

  return Math.min(1, Math.sqrt(mean * (1 - mean) * (variance(BASE) + variance(NEW))));
}

function describeShift(counts, whole) {
  const shift = shareOf(counts, whole, NEW) - shareOf(counts, whole, BASE), error = errorOf(counts, whole);

  return `${signed(100 * shift, placesFor(error))}${describeError(error)} points`;
}

function describeChange(counts, whole) {
  if (counts[NEW] === null) return 'gone';
  if (comparesShares) return describeShift(counts, whole);
  if (!counts[BASE]) return counts[NEW] ? 'new' : 'no change';
  return `${signed(100 * (counts[NEW] / counts[BASE] - 1), 2)}%`;
}

const describeCount = (counts, whole, side) =>
  (comparesShares ? percent(shareOf(counts, whole, side), placesFor(errorOf(counts, whole))) : grouped(counts[side] ?? 0));

// From -1 for what is gone, through 0, to 1 for what is new.
function growthOf(counts, whole) {
  const [before, after] = [BASE, NEW].map(
    side => (comparesShares ? shareOf(counts, whole, side) : counts[side]));
  return (after - before) / (Math.max(before, after) || 1);
}

const framesByTest = new Map(data.trees);
const treesByTest = new Map();

function chosenTree() {
  const [test, before, after] = data.tests.find(([label]) => label === view.get('test')) ?? run;

  if (!treesByTest.has(test))
    treesByTest.set(test, new CallTree(framesByTest.get(test) ?? [], [before ?? 0, after ?? 0]));
  return treesByTest.get(test);
}

function drawFlameGraph() {
  let tree;
  const countsOf = frame => tree.totals.map(totals => totals[frame]);
  const describeSum = counts => {
    const whole = countsOf(0), [before, after] = [BASE, NEW].map(side => describeCount(counts, whole, side));

    return `${before} became ${after} (${describeChange(counts, whole)})`;
  };

  new FlameGraph(byId('flame-section'), {
    tree: () => (tree = chosenTree()),
    // A test that one run lacks has only the other run's widths.
    column() {
      const side = view.get('side') === 'base' ? BASE : NEW;
      return tree.totals[side][0] ? side : BASE + NEW - side;
    },
    colourOf(frame) {
      const growth = growthOf(countsOf(frame), countsOf(0));
      const lightness = 90 - 28 * Math.sqrt(Math.abs(growth));
      return growth ? `hsl(${growth > 0 ? 4 : 212} 90% ${lightness}%)` : '#e2e5ea';
    },
    describe: frame => describeSum(countsOf(frame)),
    describeSum,
  }, ['test', 'side']);
}

// A click on a row's name sets the view's `field` to that name.
function drawList(id, rows, field) {
  const whole = run.slice(1);

  byId(id).parentNode.hidden = !rows.length;
  addRow(byId(id), ...['Base', 'New', 'Change'].map(text => [text, 'number faint']), []);
  for (const [name, before, after, failure, path, isMissing] of rows) {
    const counts = [before, after];
    const row = addRow(byId(id), [describeCount(counts, whole, BASE), 'number faint'],
      [describeCount(counts, whole, NEW), 'number'],
      [describeChange(counts, whole), failure || isMissing ? 'number bad' : 'number'], []);

    add(row.lastChild, 'button', name, 'link').onclick = () => {
      view.change({ [field]: name, zoom: null, frame: null });
      byId('flame-section').scrollIntoView({ block: 'nearest' });
    };
    if (isMissing) add(row.lastChild, 'div', 'Missing from the new run', 'bad');
    else if (failure) add(row.lastChild, 'div', failure, 'bad');
    if (path) add(row.lastChild, 'div', `Grew most: ${path}`, 'faint');
  }
  shareTabStop(byId(id), 'button');
}

function drawTotals() {
  const subject = `base ${data.base}, new ${data.new}${data.mark ? `, test ${data.mark}` : ''}`;
  const [common] = data.common;

  byId('inputs').textContent = subject;
  document.title = `coretap diff: ${subject}`;
  addTile(grouped(run[1 + BASE]), `${data.unit} in the base run`);
  addTile(grouped(run[1 + NEW]), 'in the new run');
  if (!comparesShares) addTile(describeChange(run.slice(1)), 'change');
  if (!comparesShares && common) addTile(describeChange(common.slice(1)), 'in what both runs have');
  if (data.added_tests) addTile(counted(data.added_tests, 'test'), 'added');
  if (data.missing_tests) addTile(counted(data.missing_tests, 'test'), 'missing from the new run', 'bad');
}

function drawNotes() {
  const note = (text, className) => add(byId('notes'), 'p', text, className);

  if (data.refusal) note(`Refused: ${data.refusal}`, 'bad');
  if (data.regression) note(`Failed: ${data.regression}`, 'bad');
  if (data.limit && !data.refusal && !data.regression) note(`Passed: within the limit of ${data.limit}.`, 'good');
  if (data.unproven) note(`The share of ${data.unproven} grew past the limit, but chance may explain that.`);
  for (const [side, reason] of Object.entries(data.partial))
    note(`The ${side} run is partial: ${reason}.`, 'bad');
  if (data.caveat) note(data.caveat);
  if (run[4]) note(`The call path that grew most: ${run[4]}`);
}

drawTotals();
drawNotes();
for (const [label] of [run, ...data.tests]) add(byId('test'), 'option', label || 'The whole run').value = label;
byId('test').hidden = !data.tests.length || data.mark !== null;
bindChoice(byId('test'), 'test');
bindChoice(byId('side'), 'side');
drawFlameGraph();
drawList('tests', data.tests, 'test');
drawList('functions', data.functions, 'search');
