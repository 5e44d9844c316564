// The Gantt chart: what is drawn over the pixels of timeline.js, and the ways to move about in it.

const MOST_ARROWS = 1500;  // more would hide the states
const LONG_ARROW = 8;  // pixels along the time axis
const ARROW_ROW = 3, DETAIL_ROW = 12;  // the heights of a row, in pixels, from which arrows and names are drawn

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
  zoom(factor, about = 0.5) {
    const span = clamp(this.span / factor, this.narrowest, this.high - this.low);
    this.set(this.at(about) - about * span, span);
  }
}

class Gantt {
  constructor(timeline, totals) {
    Object.assign(this, {timeline, totals, canvas: byId("gantt"), arrows: [], drag: null});
    const [from, until] = totals.window;
    this.time = new Range(Math.max(timeline.from, from * 1e9), Math.min(timeline.until, (until ?? Infinity) * 1e9), 10);
    this.rows = new Range(0, timeline.ranks.length, 1);
    this.canvas.style.height = `${clamp(timeline.ranks.length * 32, 128, 540) + 28}px`;
    attachTooltip(this.canvas, (event) => this.drag ? null : this.describe(pointIn(this.area, event)));
    this.listenToPointer();
    this.listenToControls();
    this.draw();
  }

  x(time) { return this.area.left + this.time.fraction(time) * this.area.width; }
  y(row) { return this.area.top + this.rows.fraction(row) * this.area.height; }
  get rowHeight() { return this.area.height / this.rows.span; }
  get firstRow() { return Math.floor(this.rows.from + 1e-6); }
  get lastRow() { return Math.ceil(this.rows.at(1) - 1e-6) - 1; }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  draw() {
    const {pen, left, top, width, height} = this.area = plotArea(this.canvas, 64, 6, 12, 22);
    const inPixels = (length) => Math.max(1, Math.round(length * devicePixelRatio));
    pen.putImageData(paint(this.timeline, this, inPixels(width), inPixels(height)), inPixels(left), inPixels(top));
    this.drawAxes();
    pen.beginPath();
    pen.rect(left, top, width, height);
    pen.clip();
    if (this.rowHeight >= DETAIL_ROW / 2) {
      for (let row = this.firstRow; row <= this.lastRow; row++) this.drawDetail(row);
    }
    const aboutArrows = this.drawArrows();
    if (this.drag?.isBox) {
      const {from, to} = this.drag;
      pen.fillStyle = "#1d273350";
      pen.fillRect(left + from.x * width, top + from.y * height, (to.x - from.x) * width, (to.y - from.y) * height);
    }
    const [from, until] = [0, 1].map((edge) => moment(this.time.at(edge) / 1e9, this.time.span / 1e12));
    const ranks = rankRange(this.timeline.ranks[this.firstRow], this.timeline.ranks[this.lastRow]);
    say("view", `From ${from} to ${until}, ${ranks}. ${aboutArrows}`);
  }

  drawAxes() {
    const {area, time, rows} = this;
    const {step, values} = ticks(time.from, time.at(1), area.width / 110, 1);
    for (const value of values) labelBelow(area, time.fraction(value), moment(value / 1e9, step / 1e9));
    for (const row of ticks(rows.from - 0.5, rows.at(1) - 0.5, area.height / 24, 1).values) {
      labelLeft(area, rows.fraction(row + 0.5), this.timeline.ranks[row]);
    }
  }

  drawDetail(row) {
    const {timeline, rowHeight, area: {pen, left, width}} = this;
    const top = this.y(row);
    pen.fillStyle = "#ffffffb0";
    pen.fillRect(left, Math.round(top), width, 1);
    pen.textAlign = "left";
    const [stop, until] = [timeline.first[row + 1], this.time.at(1)];
    for (let i = stateNear(timeline, row, this.time.from); i < stop && timeline.start[i] < until; i++) {
      const from = Math.max(left - 1, this.x(timeline.start[i]));
      const room = Math.min(left + width, this.x(timeline.end[i])) - from;
      if (room < 8) continue;
      pen.fillStyle = "#ffffff70";
      pen.fillRect(Math.round(from), top, 1, rowHeight);
      if (room < 30 || rowHeight < DETAIL_ROW) continue;
      const name = this.nameOf(i);
      pen.fillStyle = INK;
      if (pen.measureText(name).width < room - 8) pen.fillText(name, from + 5, top + rowHeight / 2 + 1);
    }
  }

  // Returns what to tell the reader about them.
  drawArrows() {
    this.arrows = [];
    if (!byId("arrows").checked) return "";
    const {sender, receiver, sent, arrived} = this.timeline.messages;
    let found = messagesIn(this.timeline, this);
    const {oneMessageIn} = this.timeline;
    const sample = oneMessageIn > 1 ? `, from a sample of one in ${count(oneMessageIn)}` : "";
    let text = `${counted(found.length, "message")} in view${sample}`;
    if (found.length && this.rowHeight < ARROW_ROW) return `${text}: zoom in on ranks to see arrows.`;
    if (found.length > MOST_ARROWS) {
      // A few long transfers often shape the picture, among swarms of short ones.
      const shortest = LONG_ARROW * this.time.span / this.area.width;
      found = found.filter((index) => arrived[index] - sent[index] >= shortest);
      if (!found.length || found.length > MOST_ARROWS) return `${text}: zoom in to see arrows.`;
      text += `. Arrows show the ${count(found.length)} that last ${seconds(shortest / 1e9)} or more: zoom in for all`;
    }

    const {pen} = this.area;
    const head = clamp(this.rowHeight / 2, 3, 7);
    pen.strokeStyle = pen.fillStyle = INK;
    pen.globalAlpha = found.length > 300 ? 0.45 : 0.85;
    for (const index of found) {
      const [x0, y0] = [this.x(sent[index]), this.y(sender[index] + 0.5)];
      const [x1, y1] = [this.x(arrived[index]), this.y(receiver[index] + 0.5)];
      const angle = Math.atan2(y1 - y0, x1 - x0);
      this.arrows.push({index, x0, y0, x1, y1});
      // Deep in a zoom the ends lie further away than a canvas can count.
      const [from, to] = [x0, x1].map((x) => clamp(x, -100, this.canvas.clientWidth + 100));
      const heightAt = (x) => y0 + (y1 - y0) * (x - x0) / (x1 - x0);
      pen.beginPath();
      pen.moveTo(from, from === x0 ? y0 : heightAt(from));
      pen.lineTo(to, to === x1 ? y1 : heightAt(to));
      pen.stroke();
      pen.beginPath();
      pen.moveTo(x1, y1);
      for (const side of [angle - 0.45, angle + 0.45]) {
        pen.lineTo(x1 - head * Math.cos(side), y1 - head * Math.sin(side));
      }
      pen.fill();
    }
    pen.globalAlpha = 1;
    return `${text}.`;
  }

  nameOf(state) {
    const {count: counts, names, name} = this.timeline;
    return counts[state] > 1 ? `${count(counts[state])} states merged` : names[name[state]][1];
  }

  arrowNear(x, y) {
    return this.arrows.find(({x0, y0, x1, y1}) => {
      const [dx, dy] = [x1 - x0, y1 - y0];
      const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
      return Math.hypot(x0 + along * dx - x, y0 + along * dy - y) < 3;
    });
  }

  describe({x, y, inside}) {
    if (!inside) return null;
    const {timeline} = this;
    const [time, row] = [this.time.at(x), Math.floor(this.rows.at(y))];
    const interval = (from, to) => `${seconds((to - from) / 1e9)}, from ${moment(from / 1e9, (to - from) / 1e12)}`;
    const arrow = this.arrowNear(this.x(time), this.y(this.rows.at(y)));
    if (arrow) {
      const of = (column) => timeline.messages[column][arrow.index];
      return [`Message of ${bytes(of("bytes"))}`,
              `From rank ${timeline.ranks[of("sender")]} to rank ${timeline.ranks[of("receiver")]}`,
              interval(of("sent"), of("arrived"))];
    }
    const state = stateNear(timeline, row, time);
    const who = rankAndHost(this.totals, timeline.ranks[row]);
    if (time < timeline.start[state] || time > timeline.end[state]) return ["No state here", who];
    const lines = [this.nameOf(state), who, interval(timeline.start[state], timeline.end[state])];
    const share = (category) => Math.round(100 * timeline.shares[3 * state + category] / timeline.whole);
    if (timeline.count[state] > 1) lines.push(CATEGORIES.map(([, title], i) => `${title} ${share(i)}%`).join(", "));
    return lines;
  }

  goTo(rank) {
    const row = this.timeline.rowOf.get(rank);
    if (row === undefined) return say("view", `Rank ${rank} is not in the timeline.`);
    const span = Math.min(this.rows.span, 21);
    this.rows.set(row + 0.5 - span / 2, span);
    this.redraw();
  }

  listenToPointer() {
    const {canvas, time, rows} = this;
    const on = (type, act) => canvas.addEventListener(type, (event) => {
      const {x, y} = pointIn(this.area, event);
      if (act(event, {x, y}, {x: clamp(x, 0, 1), y: clamp(y, 0, 1)}) !== false) this.redraw();
    }, {passive: false});

    on("wheel", (event, _, at) => {
      // Shift turns the wheel sideways in some browsers; without it, sideways is a touchpad's pan.
      const unit = event.deltaMode ? 30 : 1;
      const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
      const [spans, factor] = [[time.span, rows.span], Math.exp(-clamp(dy || dx, -300, 300) / 300)];
      const isPan = !event.shiftKey && Math.abs(dx) > Math.abs(dy);
      if (isPan) time.move(dx / this.area.width);
      else if (!event.shiftKey) time.zoom(factor, at.x);
      if (event.shiftKey || event.ctrlKey) rows.zoom(factor, at.y);
      // With nothing left to zoom out of, the wheel scrolls the page.
      if (isPan || event.ctrlKey || dy < 0 || spans[0] !== time.span || spans[1] !== rows.span) event.preventDefault();
    });
    on("pointerdown", (event, at, within) => {
      if (event.button) return false;
      canvas.setPointerCapture(event.pointerId);
      this.drag = {isBox: event.shiftKey, from: within, to: within, last: at};
    });
    on("pointermove", (_, at, within) => {
      if (!this.drag) return false;
      if (!this.drag.isBox) {
        time.move(this.drag.last.x - at.x);
        rows.move(this.drag.last.y - at.y);
      }
      Object.assign(this.drag, {to: within, last: at});
    });
    on("pointerup", () => {
      if (this.drag?.isBox) {
        const {from, to} = this.drag;
        if (Math.abs(to.x - from.x) * this.area.width > 4) time.select(from.x, to.x);
        if (Math.abs(to.y - from.y) * this.area.height > 4) rows.select(from.y, to.y);
      }
      this.drag = null;
    });
    on("pointercancel", () => this.drag = null);
    on("dblclick", (_, at) => time.zoom(2, at.x));
  }

  listenToControls() {
    const {time, rows} = this;
    const actions = [
      {button: "time-in", keys: ["+", "="], act: () => time.zoom(2)},
      {button: "time-out", keys: ["-"], act: () => time.zoom(0.5)},
      {button: "ranks-in", keys: ["PageUp"], act: () => rows.zoom(2)},
      {button: "ranks-out", keys: ["PageDown"], act: () => rows.zoom(0.5)},
      {button: "reset", keys: ["0", "Home"], act: () => [time, rows].forEach((range) => range.reset())},
      {keys: ["ArrowLeft"], act: () => time.move(-0.2)},
      {keys: ["ArrowRight"], act: () => time.move(0.2)},
      {keys: ["ArrowUp"], act: () => rows.move(-0.2)},
      {keys: ["ArrowDown"], act: () => rows.move(0.2)},
    ];
    const perform = ({act}) => {
      act();
      this.redraw();
    };
    for (const action of actions) {
      if (action.button) byId(action.button).addEventListener("click", () => perform(action));
    }
    this.canvas.addEventListener("keydown", (event) => {
      const action = actions.find(({keys}) => keys.includes(event.key));
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      perform(action);
    });
    byId("go-to").addEventListener("change", ({target}) => target.value && this.goTo(Number(target.value)));
    byId("arrows").addEventListener("change", () => this.redraw());
    addEventListener("resize", () => this.redraw());
  }
}
