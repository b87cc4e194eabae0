// What every page's script starts with: its data, small helpers, and the flame graph.
'use strict';

const byId = id => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const grouped = number => number.toLocaleString('en-US');
const percent = (ratio, places = 1) => `${(100 * ratio).toFixed(places)}%`;

function add(parent, tag, text = '', className = '') {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  if (className) child.className = className;
  return child;
}

// Each cell is [text, class].
function addRow(table, ...cells) {
  const row = add(table, 'tr');
  for (const cell of cells) add(row, 'td', ...cell);
  return row;
}

function addTile(value, label, className) {
  const box = add(byId('totals'), 'div', '', className);
  add(box, 'b', value);
  box.append(label);
}

const ROW_PIXELS = 20, NARROWEST = 0.001, NARROWEST_NAMED = 0.025;

// Draws into the elements "flame" and "frame". A node has a name, a depth and a parent; `looks` has
// the functions widthOf, childrenOf, colourOf and describe of a node, and may have isFound.
class FlameGraph {
  constructor(looks) {
    this.looks = looks;
  }

  drawFrame(node, left, width, className) {
    const frame = add(byId('flame'), 'button', node.name, className);

    Object.assign(frame.style, {
      left: percent(left, 4), width: percent(width, 4), top: `${node.depth * ROW_PIXELS}px`,
      background: this.looks.colourOf(node),
    });
    frame.classList.toggle('narrow', width < NARROWEST_NAMED);
    frame.classList.toggle('found', Boolean(this.looks.isFound?.(node)));
    frame.title = this.looks.describe(node);
    frame.onmouseenter = frame.onfocus = () => { byId('frame').textContent = frame.title; };
    frame.onclick = () => this.draw(node);
  }

  // Returns the greatest depth that it drew.
  drawSubtree(node, left, width) {
    let deepest = node.depth;

    this.drawFrame(node, left, width);
    for (const child of this.looks.childrenOf(node)) {
      const share = this.looks.widthOf(child) / this.looks.widthOf(this.zoomed);
      if (share >= NARROWEST) deepest = Math.max(deepest, this.drawSubtree(child, left, share));
      left += share;
    }
    return deepest;
  }

  // Shows this node at full width, under its callers.
  draw(node) {
    this.zoomed = node;
    byId('flame').replaceChildren();
    for (let above = node.parent; above; above = above.parent) this.drawFrame(above, 0, 1, 'above');
    byId('flame').style.height = `${(this.drawSubtree(node, 0, 1) + 1) * ROW_PIXELS}px`;
    byId('frame').textContent = this.looks.describe(node);
  }
}

