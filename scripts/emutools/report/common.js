// Units and elements. Names from the trace reach the page only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const count = (number) => number.toLocaleString("en-US", {maximumFractionDigits: 0});
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const rounded = (number, digits) => number.toLocaleString("en-US", {maximumSignificantDigits: digits});
const percent = (part, whole) => `${(whole > 0 ? 100 * part / whole : 0).toFixed(1)}%`;
const rankRange = (first, last) => first === last ? `rank ${first}` : `ranks ${first}–${last}`;

const TIME_UNITS = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
const BYTE_UNITS = [[1e15, "PB"], [1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]];
const unitFor = (value, units) => units.find(([size]) => value >= size * 0.99995) ?? units.at(-1);

function inUnits(value, units, digits) {
  const [size, name] = unitFor(value, units);
  return `${rounded(value / size, digits)} ${name}`;
}
const seconds = (value) => value ? inUnits(value, TIME_UNITS, 4) : "0 s";
const bytes = (value) => inUnits(value, BYTE_UNITS, 3);

// A moment, with the digits that tell it from one that is `step` later.
function moment(value, step) {
  if (!value) return "0 s";
  const [size, name] = unitFor(value, TIME_UNITS);
  const digits = clamp(Math.ceil(Math.log10(size / Math.max(step, 1e-9)) - 1e-6), 0, 9);
  return `${(value / size).toLocaleString("en-US", {maximumFractionDigits: digits})} ${name}`;
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function button(label, act) {
  const node = element("button", "", label);
  node.addEventListener("click", act);
  return node;
}

// Colours have the names that page.css gives them.
const themed = (colour) => `rgb(var(--${colour}))`;

function swatch(colour) {
  const node = element("span", "swatch");
  node.style.background = themed(colour);
  return node;
}

function barPiece(colour, part, whole) {
  const node = element("span");
  Object.assign(node.style, {width: percent(part, whole), background: themed(colour)});
  return node;
}

function say(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}
