// What every page's script starts with: the page's data, and helpers to format and to build.
// Names come from the board, so they only ever become text nodes and attribute values.
'use strict';

const byId = id => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const numberFormat = new Intl.NumberFormat('en-US');
const grouped = number => numberFormat.format(number);
const percent = (ratio, places = 1) => `${(100 * ratio).toFixed(places)}%`;
const placesFor = error => (error >= 0.03 ? 0 : error >= 0.003 ? 1 : 2);
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

// An error in percentage points, rounded up, to follow a share. No error gives no text.
function describeError(error) {
  const step = 10 ** placesFor(error);

  return error ? ` \u00b1${(Math.ceil(100 * error * step) / step).toFixed(placesFor(error))}` : '';
}

const describeShare = (share, error) => percent(share, placesFor(error)) + describeError(error);

function duration(ns, digits = 3) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(ns, 1)) / 3));
  return `${Number((ns / 1000 ** unit).toPrecision(digits))} ${['ns', 'us', 'ms', 's'][unit]}`;
}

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

// Places an element across its parent. Both numbers are parts of the parent's width.
function place(element, left, width) {
  Object.assign(element.style, { left: percent(left, 4), width: percent(width, 4) });
  return element;
}

// An axis from 0 to `length`, with a tick at round numbers.
function addAxis(parent, length, describe) {
  const axis = add(parent, 'div', '', 'ticks faint');
  const power = 10 ** Math.floor(Math.log10(Math.max(length / 10, 1)));
  const step = power * [1, 2, 5, 10].find(factor => length / (power * factor) <= 10);

  for (let at = 0; at < 0.96 * length; at += step)
    add(axis, 'span', at ? describe(at) : '0').style.left = percent(at / length, 4);
}
