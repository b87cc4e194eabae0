// Draws a comparison. Names come from the board, so they only ever become text nodes and titles.
const BASE = 0, NEW = 1;
const comparesShares = data.caveat !== null;
const [run] = data.run;
const signed = (number, places) => `${number < 0 ? '' : '+'}${number.toFixed(places)}`;

// Each of these takes a pair of counts, and the pair that they are part of.
const shareOf = (counts, whole, side) => (counts[side] ?? 0) / (whole[side] || 1);

function describeChange(counts, whole) {
  if (counts[NEW] === null) return 'gone';
  if (comparesShares)
    return `${signed(100 * (shareOf(counts, whole, NEW) - shareOf(counts, whole, BASE)), 2)} points`;
  if (!counts[BASE]) return counts[NEW] ? 'new' : '';
  return `${signed(100 * (counts[NEW] / counts[BASE] - 1), 2)}%`;
}

const describeCount = (counts, whole, side) =>
  (comparesShares ? percent(shareOf(counts, whole, side), 2) : grouped(counts[side] ?? 0));

// From -1 for what is gone, through 0, to 1 for what is new.
function growthOf(counts, whole) {
  const [before, after] = [BASE, NEW].map(
    side => (comparesShares ? shareOf(counts, whole, side) : counts[side]));
  return (after - before) / (Math.max(before, after) || 1);
}

function buildTree([label, ...counts]) {
  const root = { name: label || 'all', counts: counts.slice(0, 2), depth: 0, children: new Map() };
  let stack = [];

  for (const [test, before, after, shared, ...frames] of data.calls) {
    stack = [...stack.slice(0, shared), ...frames];
    if (test !== label) continue;
    stack.reduce((parent, name) => {
      const node = parent.children.get(name) ??
        { name, parent, counts: [0, 0], depth: parent.depth + 1, children: new Map() };

      parent.children.set(name, node);
      node.counts = [node.counts[BASE] + before, node.counts[NEW] + after];
      return node;
    }, root);
  }
  return root;
}

let tree;
const widthOf = node => node.counts[byId('side').value] ?? 0;

const flame = new FlameGraph({
  widthOf,
  childrenOf: node => [...node.children.values()].sort((a, b) => widthOf(b) - widthOf(a)),
  colourOf(node) {
    const growth = growthOf(node.counts, tree.counts);
    const lightness = 90 - 28 * Math.sqrt(Math.abs(growth));
    return growth ? `hsl(${growth > 0 ? 4 : 212} 90% ${lightness}%)` : '#e2e5ea';
  },
  describe: node => `${node.name}: ${describeCount(node.counts, tree.counts, BASE)} became ` +
    `${describeCount(node.counts, tree.counts, NEW)} (${describeChange(node.counts, tree.counts)})`,
});

function drawChoice() {
  tree = buildTree([run, ...data.tests][byId('test').selectedIndex]);
  flame.draw(tree);
}

function drawList(id, rows) {
  const whole = run.slice(1);

  byId(id).parentNode.hidden = !rows.length;
  addRow(byId(id), ...['Base', 'New', 'Change'].map(text => [text, 'number faint']), []);
  for (const [name, before, after, failure, path] of rows) {
    const counts = [before, after], isMissing = id === 'tests' && after === null;
    const row = addRow(byId(id), [describeCount(counts, whole, BASE), 'number faint'],
      [describeCount(counts, whole, NEW), 'number'],
      [describeChange(counts, whole), failure || isMissing ? 'number bad' : 'number'], [name]);

    if (isMissing) add(row.lastChild, 'div', 'Missing from the new run', 'bad');
    if (path) add(row.lastChild, 'div', `Grew most: ${path}`, 'faint');
  }
}

addTile(grouped(run[1 + BASE]), `${data.unit} in the base run`);
addTile(grouped(run[1 + NEW]), 'in the new run');
if (!comparesShares) addTile(describeChange(run.slice(1)), 'change', data.failure ? 'bad' : '');
if (data.failure) add(byId('notes'), 'p', `Failed: ${data.failure}`, 'bad');
for (const [side, reason] of Object.entries(data.partial))
  add(byId('notes'), 'p', `The ${side} run is partial: ${reason}.`);
if (comparesShares) add(byId('notes'), 'p', data.caveat);
if (run[4]) add(byId('notes'), 'p', `The call path that grew most: ${run[4]}`);
for (const [label] of [run, ...data.tests]) add(byId('test'), 'option', label || 'The whole run');
drawList('tests', data.tests);
drawList('functions', data.functions);
drawChoice();
byId('test').onchange = byId('side').onchange = drawChoice;
document.onkeydown = event => { if (event.key === 'Escape') flame.draw(tree); };
