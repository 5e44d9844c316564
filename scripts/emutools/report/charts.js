// What every chart shares: colours, axes, the pointer, the keys and the tooltip.

const COLOURS = {};
const css = (colour, alpha = 1) => `rgb(${colour.join(" ")} / ${alpha})`;

// A canvas cannot follow the style sheet by itself.
function readColours() {
  const style = getComputedStyle(document.documentElement);
  for (const name of ["compute", "kernel", "mpi", "transfer", "waiting", "nothing", "ink", "muted", "paper", "mark",
                      "path", "few", "some", "many"]) {
    COLOURS[name] = style.getPropertyValue(`--${name}`).trim().split(" ").map(Number);
  }
}

// A scrollbar that appears changes a canvas's width with no resize of the window.
function keepDrawn(canvas, draw) {
  const refresh = () => {
    readColours();
    draw();
  };
  let width = canvas.clientWidth;
  new ResizeObserver(() => {
    if (width === canvas.clientWidth) return;
    width = canvas.clientWidth;
    refresh();
  }).observe(canvas);
  addEventListener("resize", refresh);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
  refresh();
}

// The part of an axis that is in view.
class Range {
  constructor(low, high, narrowest) {
    Object.assign(this, {low, high: Math.max(high, low + narrowest), narrowest});
    this.reset();
  }
  set(from, span) {
    this.span = clamp(span, this.narrowest, this.high - this.low);
    this.from = clamp(from, this.low, this.high - this.span);
  }
  reset() { this.set(this.low, Infinity); }
  at(fraction) { return this.from + fraction * this.span; }
  fraction(value) { return (value - this.from) / this.span; }
  move(fraction) { this.set(this.at(fraction), this.span); }
  select(a, b) { this.set(this.at(Math.min(a, b)), Math.abs(b - a) * this.span); }
  reveal(from, to) {
    if (from < this.from || to > this.at(1)) this.set((from + to - this.span) / 2, this.span);
  }
  zoom(factor, about = 0.5) {
    const span = clamp(this.span / factor, this.narrowest, this.high - this.low);
    this.set(this.at(about) - about * span, span);
  }
}

const inPixels = (length) => Math.round(length * devicePixelRatio);
const snapped = (length) => inPixels(length) / devicePixelRatio;

// Clears a canvas, sized for the screen's pixels, and gives the box that is left inside the margins for the axes.
// The box lies on whole pixels of the screen.
function plotArea(canvas, left, top, right, bottom) {
  canvas.width = inPixels(canvas.clientWidth);
  canvas.height = inPixels(canvas.clientHeight);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const [width, height] = [canvas.clientWidth - left - right, canvas.clientHeight - top - bottom];
  return {pen, left: snapped(left), top: snapped(top), width: snapped(Math.max(width, 2)),
          height: snapped(Math.max(height, 2))};
}

function clipTo({pen, left, top, width, height}) {
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();
}

// The pixel of the canvas that is under the pointer. Browsers round a canvas's place on the page to whole pixels, and
// apart from that how far the page is scrolled. Firefox keeps a fraction of the scroll in the visual viewport.
function pixelUnder(canvas, {clientX, clientY}) {
  const [box, page] = [canvas, document.documentElement].map((node) => node.getBoundingClientRect());
  const {scale, offsetLeft, offsetTop} = visualViewport;
  const pixel = (at, side, offset) =>
    Math.floor((at - offset) * devicePixelRatio + 0.01) + inPixels(offset - page[side]) -
    inPixels(box[side] - page[side] + 0.001);
  return [pixel(clientX, "left", scale === 1 ? offsetLeft : 0), pixel(clientY, "top", scale === 1 ? offsetTop : 0)];
}

// The middle of that pixel, as fractions of the area. Charts colour a pixel by its middle too, so what is described
// is what is seen.
function pointIn(area, event) {
  const [column, row] = pixelUnder(area.pen.canvas, event);
  const x = (column + 0.5 - inPixels(area.left)) / inPixels(area.width);
  const y = (row + 0.5 - inPixels(area.top)) / inPixels(area.height);
  return {x, y, inside: x >= 0 && x < 1 && y >= 0 && y < 1};
}

// Two colours, so that it shows on any other.
function outline({pen}, x, y, width, height) {
  pen.save();
  for (const [colour, lineWidth] of [[COLOURS.paper, 4], [COLOURS.mark, 2]]) {
    Object.assign(pen, {strokeStyle: css(colour), lineWidth});
    pen.strokeRect(Math.round(x), Math.round(y), Math.max(1, Math.round(width)), Math.max(1, Math.round(height)));
  }
  pen.restore();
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
  pen.fillStyle = css(COLOURS.muted);
  pen.textAlign = "center";
  pen.fillRect(Math.round(x), top + height, 1, 4);
  pen.fillText(text, Math.min(x, pen.canvas.clientWidth - half), top + height + 13);
}

function labelLeft({pen, left, top, height}, fraction, text) {
  pen.fillStyle = css(COLOURS.muted);
  pen.textAlign = "right";
  pen.fillRect(left - 4, Math.round(top + fraction * height), 4, 1);
  pen.fillText(text, left - 7, top + fraction * height);
}

let tooltipScroll = 0;
const hideTooltip = () => byId("tooltip").hidden = true;
addEventListener("scroll", () => scrollY === tooltipScroll || hideTooltip());

function showTooltip(lines, x, y) {
  const tooltip = byId("tooltip");
  tooltip.hidden = false;
  tooltipScroll = scrollY;
  tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
  tooltip.style.left = tooltip.style.top = 0;
  const beside = (at, size, room) => `${Math.max(0, at + size + 34 < room ? at + 14 : at - size - 14)}px`;
  const {offsetWidth, offsetHeight} = tooltip;
  tooltip.style.left = beside(x, offsetWidth, innerWidth);
  tooltip.style.top = beside(y, offsetHeight, innerHeight);
}

// For what the keys picked, which lies at those fractions of the area. A screen reader hears it too.
function announce({pen: {canvas}, left, top, width, height}, lines, x, y) {
  canvas.scrollIntoView({block: "nearest"});
  const box = canvas.getBoundingClientRect();
  showTooltip(lines, box.left + left + clamp(x, 0, 1) * width, box.top + top + clamp(y, 0, 1) * height);
  byId("spoken").textContent = lines.join(". ");
}

// `describe` gives the lines for a pointer event, or nothing.
function attachTooltip(canvas, describe) {
  canvas.addEventListener("pointermove", (event) => {
    const lines = describe(event);
    if (lines) showTooltip(lines, event.clientX, event.clientY);
    else hideTooltip();
  });
  for (const type of ["pointerleave", "wheel", "blur"]) canvas.addEventListener(type, hideTooltip);
}

const ARROW_KEYS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
const onArrowKeys = (act) =>
  Object.fromEntries(Object.entries(ARROW_KEYS).map(([key, step]) => [key, (event) => act(...step, event)]));

// `actions` has a function for each key's name, with letters in lower case.
function attachKeys(canvas, actions) {
  canvas.addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (!Object.hasOwn(actions, key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hideTooltip();
    actions[key](event);
  });
}
