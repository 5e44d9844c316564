// Units, elements, axes and the tooltip. Names from the trace reach the page only as text nodes, never as markup.
"use strict";

const COLOURS = {
  compute: [150, 218, 226], kernel: [62, 164, 201], mpi: [232, 110, 90],
  transfer: [243, 182, 76], waiting: [205, 78, 72], nothing: [243, 245, 247],
};
const INK = "#1d2733";
const css = (colour) => `rgb(${colour.join(",")})`;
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

function swatch(colour) {
  const node = element("span", "swatch");
  node.style.background = css(colour);
  return node;
}

function say(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

// Clears a canvas, sized for the screen's pixels, and gives the box that is left inside the margins for the axes.
function plotArea(canvas, left, top, right, bottom) {
  const ratio = devicePixelRatio;
  canvas.width = Math.round(canvas.clientWidth * ratio);
  canvas.height = Math.round(canvas.clientHeight * ratio);
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.imageSmoothingEnabled = false;
  const [width, height] = [canvas.clientWidth - left - right, canvas.clientHeight - top - bottom];
  return {pen, left, top, width: Math.max(width, 1), height: Math.max(height, 1)};
}

// Where the pointer is, as fractions of the area.
function pointIn(area, event) {
  const box = area.pen.canvas.getBoundingClientRect();
  const x = (event.clientX - box.left - area.left) / area.width;
  const y = (event.clientY - box.top - area.top) / area.height;
  return {x, y, inside: x >= 0 && x < 1 && y >= 0 && y < 1};
}

// Multiples of 1, 2 or 5 times a power of ten, no more than about `most` of them.
function ticks(from, to, most, smallestStep) {
  const wanted = Math.max((to - from) / Math.max(most, 1), smallestStep);
  const power = 10 ** Math.floor(Math.log10(wanted));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= wanted * 0.999);
  const values = [];
  for (let index = Math.max(0, Math.ceil(from / step)); index * step <= to; index++) values.push(index * step);
  return {step, values};
}

function labelBelow({pen, left, top, width, height}, fraction, text) {
  const [x, half] = [left + fraction * width, pen.measureText(text).width / 2];
  pen.fillStyle = "#566474";
  pen.textAlign = "center";
  pen.fillRect(Math.round(x), top + height, 1, 4);
  pen.fillText(text, Math.min(x, pen.canvas.clientWidth - half), top + height + 13);
}

function labelLeft({pen, left, top, height}, fraction, text) {
  pen.fillStyle = "#566474";
  pen.textAlign = "right";
  pen.fillRect(left - 4, Math.round(top + fraction * height), 4, 1);
  pen.fillText(text, left - 7, top + fraction * height);
}

// `describe` gives the lines for a pointer event, or nothing.
function attachTooltip(canvas, describe) {
  const tooltip = byId("tooltip");
  canvas.addEventListener("pointermove", (event) => {
    const lines = describe(event);
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
    tooltip.style.left = tooltip.style.top = 0;
    const beside = (at, size, room) => `${Math.max(0, at + size + 34 < room ? at + 14 : at - size - 14)}px`;
    const {offsetWidth, offsetHeight} = tooltip;
    tooltip.style.left = beside(event.clientX, offsetWidth, innerWidth);
    tooltip.style.top = beside(event.clientY, offsetHeight, innerHeight);
  });
  for (const type of ["pointerleave", "wheel", "keydown"]) canvas.addEventListener(type, () => tooltip.hidden = true);
}
