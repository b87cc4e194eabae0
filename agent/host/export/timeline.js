// Draws the report's timeline, and lists the loss with its time and cause. It follows page.js.

const slices = data.timeline;
const isTimed = slices.some(slice => slice.duration_ns) &&
  slices.every(slice => slice.duration_ns || slice.is_gap || !slice.instructions);

// Gives each slice a start and a length, in nanoseconds or else in windows, and returns the sum. A
// missed window that no clock measured is taken to be as long as the average window.
function layOutSlices() {
  const usual = sum(slices, slice => slice.duration_ns) /
    sum(slices, slice => slice.windows - slice.unmeasured_windows);
  let start = 0, isRough = false;

  for (const slice of slices) {
    isRough ||= slice.unmeasured_windows > 0;
    Object.assign(slice, {
      start, isRough, length: isTimed ? slice.duration_ns + slice.unmeasured_windows * usual : slice.windows,
    });
    start += slice.length;
  }
  return start;
}

const timelineLength = layOutSlices();
const costOf = slice => slice[metric()] + slice.untraced[metric()];
const describeLoss = ([count, meaning]) => (count === null ? meaning : `${meaning}: ${grouped(count)}`);

// From the start of one slice to the end of another.
function describeTime(first, last = first) {
  const end = last.start + last.length;

  if (!isTimed) return end - first.start > 1 ? `windows ${first.start + 1} to ${end}` : `window ${end}`;
  return `${last.isRough ? 'about ' : ''}${first.start ? duration(first.start, 5) : 0} to ${duration(end, 5)}`;
}

function describeSlice(slice) {
  const isEstimate = costOf(slice) > slice[metric()];
  const coverage = isEstimate ? slice[metric()] / costOf(slice) : slice.coverage;

  return [describeTime(slice), slice.mark,
    (!slice.is_gap || slice[metric()]) && `${isEstimate ? 'about ' : ''}${grouped(costOf(slice))} ${metric()}`,
    coverage !== null && `${percent(coverage)} traced`,
    ...slice.loss.map(describeLoss)].filter(Boolean).join('; ');
}

// Splits the slices into runs of neighbours with the same key.
function runsOf(keyOf) {
  const runs = [];

  for (const slice of slices) {
    if (runs.length && keyOf(runs.at(-1)[0]) === keyOf(slice)) runs.at(-1).push(slice);
    else runs.push([slice]);
  }
  return runs;
}

const placeRun = (element, run) =>
  place(element, run[0].start / timelineLength, sum(run, slice => slice.length) / timelineLength);

// A bar's area is its cost. A slice with loss is marked at full height, however little it has left.
function drawBars() {
  const rateOf = slice => (slice.is_gap || !slice.length ? 0 : costOf(slice) / slice.length);
  const peak = Math.max(...slices.map(rateOf)) || 1;

  byId('timeline-note').textContent = (isTimed
    ? `The height is ${metric()} a second, over ${duration(timelineLength, 4)}.`
    : `The height is ${metric()} in each of ${counted(timelineLength, 'window')}.`) +
    (slices.some(slice => slice.loss.length) ? ' Red: trace was lost. Striped: windows were missed.' : '');
  byId('timeline').replaceChildren();
  byId('timeline').classList.toggle('dense', slices.length > 200);
  for (const slice of slices) {
    const column = placeRun(add(byId('timeline'), 'div', '', slice.loss.length ? 'bad' : ''), [slice]);

    Object.assign(column, { role: 'img', title: describeSlice(slice) });
    column.onfocus = () => { byId('timeline-status').textContent = column.title; };
    if (slice.is_gap) column.classList.add('gap');
    else add(column, 'div').style.height = percent(rateOf(slice) / peak);
  }
  shareTabStop(byId('timeline'), ':scope > div');
}

function drawMarks() {
  for (const run of runsOf(slice => slice.mark))
    if (run[0].mark) placeRun(add(byId('marks'), 'div', run[0].mark), run).title = run[0].mark;
}

// Neighbours in one test that lost trace for the same causes share a row.
function drawLossTimes() {
  const table = byId('loss-times');

  for (const run of runsOf(slice => JSON.stringify([slice.mark, slice.loss.map(loss => loss[1])]))) {
    const causes = run[0].loss.map(([count, meaning], i) =>
      describeLoss([count && sum(run, slice => slice.loss[i][0]), meaning]));

    if (!causes.length) continue;
    if (!table.hasChildNodes())
      addRow(table, ['When', 'number faint'], ['Cause', 'faint'], [data.marks.length ? 'Test' : '', 'image faint']);
    addRow(table, [describeTime(run[0], run.at(-1)), 'number'], [causes.join('; '), 'bad'], [run[0].mark]);
  }
}

function drawLossTotals() {
  if (byId('loss-times').hasChildNodes() && data.loss.length) addRow(byId('loss'), ['In all', 'number faint'], []);
  for (const loss of data.loss)
    addRow(byId('loss'), [grouped(loss.count), 'number'],
      [loss.meaning, loss.affects_totals ? 'bad' : '']);
  for (const warning of data.warnings) addRow(byId('loss'), ['Warning', 'number'], [warning]);
  if (!byId('loss-box').querySelector('tr')) addRow(byId('loss'), ['No loss.']);
}

if (slices.length) {
  view.watch(['metric'], drawBars);
  drawMarks();
  addAxis(byId('timeline-axis'), timelineLength, isTimed ? at => duration(at, 5) : grouped);
  drawLossTimes();
} else {
  byId('timeline-note').textContent = 'A capture has no windows' +
    `${hasLoss ? ', so its loss has no time' : ''}. "coretap replay -o" makes a recording with windows.`;
}
drawLossTotals();
// Loss that is missing from the counts belongs above them.
if (hasLoss || byId('loss-times').hasChildNodes()) byId('flame-section').before(byId('loss-section'));
