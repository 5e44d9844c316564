// The Gantt chart: what is drawn over the pixels of timeline.js, and the ways to move about in it.

const MOST_ARROWS = 1500;  // more would hide the states
const LONG_ARROW = 8;  // pixels along the time axis
const ARROW_ROW = 3, DETAIL_ROW = 12;  // the heights of a row, in pixels, from which arrows and names are drawn
const POINTER_REACH = 3;  // pixels from an arrow

const interval = (from, to) => `${seconds((to - from) / 1e9)}, from ${moment(from / 1e9, (to - from) / 1e12)}`;

class Gantt {
  constructor(timeline, totals) {
    Object.assign(this, {timeline, totals, canvas: byId("gantt"), arrows: [], drag: null, markedRow: null});
    this.cursor = new Cursor(this);
    const [from, until] = totals.window;
    this.time = new Range(Math.max(timeline.from, from * 1e9), Math.min(timeline.until, (until ?? Infinity) * 1e9), 10);
    this.rows = new Range(0, timeline.ranks.length, 1);
    this.canvas.style.height = `${clamp(timeline.ranks.length * 32, 128, 540) + 28}px`;
    attachTooltip(this.canvas, (event) => this.drag ? null : this.describe(pointIn(this.area, event)));
    this.listenToPointer();
    this.listenToControls();
    keepDrawn(this.canvas, () => this.draw());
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
    pen.putImageData(paint(this.timeline, this, inPixels(width), inPixels(height)), inPixels(left), inPixels(top));
    this.drawAxes();
    clipTo(this.area);
    if (this.rowHeight >= DETAIL_ROW / 2) {
      for (let row = this.firstRow; row <= this.lastRow; row++) this.drawDetail(row);
    }
    const aboutArrows = this.drawArrows();
    if (byId("path").checked) drawCriticalPath(this);
    if (this.markedRow !== null) outline(this.area, left - 4, this.y(this.markedRow), width + 8, this.rowHeight);
    this.cursor.draw();
    if (this.drag?.isBox) {
      const {from, to} = this.drag;
      pen.fillStyle = css(COLOURS.ink, 0.3);
      pen.fillRect(left + from.x * width, top + from.y * height, (to.x - from.x) * width, (to.y - from.y) * height);
    }
    const [from, until] = [0, 1].map((edge) => moment(this.time.at(edge) / 1e9, this.time.span / 1e12));
    const ranks = rankRange(this.timeline.ranks[this.firstRow], this.timeline.ranks[this.lastRow]);
    const marked = this.markedRow === null ? "" : `Rank ${this.timeline.ranks[this.markedRow]} is marked. `;
    say("view", `From ${from} to ${until}, ${ranks}. ${marked}${aboutArrows}`);
  }

  drawAxes() {
    const {area, time, rows} = this;
    const {step, values} = ticks(time.from, time.at(1), area.width / 110, 1);
    for (const value of values) labelBelow(area, time.fraction(value), moment(value / 1e9, step / 1e9));
    for (const row of ticks(rows.from - 0.5, rows.at(1) - 0.5, area.height / 24, 1).values) {
      labelLeft(area, rows.fraction(row + 0.5), this.timeline.ranks[row]);
    }
    if (this.markedRow === null || this.markedRow < this.firstRow || this.markedRow > this.lastRow) return;
    const [{pen, left}, y] = [area, this.y(this.markedRow + 0.5)];
    pen.fillStyle = css(COLOURS.mark);
    pen.fillRect(6, y - 9, left - 6, 18);
    Object.assign(pen, {fillStyle: css(COLOURS.paper), textAlign: "right"});
    pen.fillText(this.timeline.ranks[this.markedRow], left - 7, y);
  }

  drawDetail(row) {
    const {timeline, rowHeight, area: {pen, left, width}} = this;
    const top = this.y(row);
    pen.fillStyle = css(COLOURS.paper, 0.7);
    pen.fillRect(left, Math.round(top), width, 1);
    pen.textAlign = "left";
    const [stop, until] = [timeline.first[row + 1], this.time.at(1)];
    for (let i = stateNear(timeline, row, this.time.from); i < stop && timeline.start[i] < until; i++) {
      const from = Math.max(left - 1, this.x(timeline.start[i]));
      const room = Math.min(left + width, this.x(timeline.end[i])) - from;
      if (room < 8) continue;
      pen.fillStyle = css(COLOURS.paper, 0.45);
      pen.fillRect(Math.round(from), top, 1, rowHeight);
      if (room < 30 || rowHeight < DETAIL_ROW) continue;
      const name = this.nameOf(i) + (this.wholeExtent(row, i) ? " (cut)" : "");
      pen.fillStyle = css(COLOURS.ink);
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
    const outside = found.filter((index) => sender[index] < 0 || receiver[index] < 0).length;
    if (outside) text += `, ${count(outside)} of them to or from ranks outside the timeline`;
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
    pen.strokeStyle = pen.fillStyle = css(COLOURS.ink);
    pen.globalAlpha = found.length > 300 ? 0.45 : 0.85;
    this.arrows = found.map((index) => this.arrowOf(index));
    for (const arrow of this.arrows) this.drawArrow(arrow, head);
    pen.globalAlpha = 1;
    return `${text}.`;
  }

  // With an end on a rank that has no row, it is a stub that stays on the row of its other end.
  arrowOf(index) {
    const {sender, receiver, sent, arrived, senderRank, receiverRank} = this.timeline.messages;
    const [from, to] = [sender[index], receiver[index]];
    const lean = 0.45 * Math.sign(receiverRank[index] - senderRank[index]);
    const [y0, y1] = [from < 0 ? to - lean : from, to < 0 ? from + lean : to].map((row) => this.y(row + 0.5));
    return {index, x0: this.x(sent[index]), y0, x1: this.x(arrived[index]), y1, isStub: from < 0 || to < 0};
  }

  // Deep in a zoom the ends of things lie further away than a canvas can count.
  nearCanvas(x) { return clamp(x, -100, this.area.left + this.area.width + 100); }

  line({x0, y0, x1, y1}) {
    const {pen} = this.area;
    const [from, to] = [this.nearCanvas(x0), this.nearCanvas(x1)];
    const heightAt = (x) => y0 + (y1 - y0) * (x - x0) / (x1 - x0);
    pen.beginPath();
    pen.moveTo(from, from === x0 ? y0 : heightAt(from));
    pen.lineTo(to, to === x1 ? y1 : heightAt(to));
    pen.stroke();
  }

  drawArrow(arrow, head) {
    const {pen} = this.area;
    const {x0, y0, x1, y1, isStub} = arrow;
    const angle = Math.atan2(y1 - y0, x1 - x0);
    pen.setLineDash(isStub ? [3, 2] : []);
    this.line(arrow);
    pen.setLineDash([]);
    pen.beginPath();
    pen.moveTo(x1, y1);
    for (const side of [angle - 0.45, angle + 0.45]) pen.lineTo(x1 - head * Math.cos(side), y1 - head * Math.sin(side));
    pen.fill();
  }

  // The true start and end of a state that the window cuts.
  wholeExtent(row, state) {
    const {cuts, ranks, start, end} = this.timeline;
    return cuts.get([ranks[row], start[state], end[state]].join());
  }

  nameOf(state) {
    const {count: counts, names, name} = this.timeline;
    return counts[state] > 1 ? `${count(counts[state])} states merged` : names[name[state]][1];
  }

  nearestArrow(x, y) {
    let [nearest, least] = [null, POINTER_REACH];
    for (const arrow of this.arrows) {
      const {x0, y0, x1, y1} = arrow;
      const [dx, dy] = [x1 - x0, y1 - y0];
      const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
      const distance = Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
      if (distance < least) [nearest, least] = [arrow, distance];
    }
    return nearest;
  }

  describeMessage(index) {
    const of = (column) => this.timeline.messages[column][index];
    const end = (role) => `rank ${of(`${role}Rank`)}${of(role) < 0 ? " (not in the timeline)" : ""}`;
    return [`Message of ${bytes(of("bytes"))}`, `From ${end("sender")} to ${end("receiver")}`,
            interval(of("sent"), of("arrived"))];
  }

  describeState(row, state) {
    const {timeline, totals} = this;
    const [start, end] = [timeline.start[state], timeline.end[state]];
    const whole = this.wholeExtent(row, state);
    const lines = [this.nameOf(state), rankAndHost(totals, timeline.ranks[row]), interval(...whole ?? [start, end])];
    const share = (category) => Math.round(100 * timeline.shares[3 * state + category] / timeline.whole);
    if (timeline.count[state] > 1) lines.push(CATEGORIES.map(([, title], i) => `${title} ${share(i)}%`).join(", "));
    // Blocks and older traces keep no true lengths.
    const isAtEdge = totals.window.some((edge) => edge && [start, end].includes(Math.round(edge * 1e9)));
    const mayBeCut = isAtEdge && (timeline.count[state] > 1 || !totals.has_partial_messages);
    if (whole) lines.push(`Cut by --trace-window: ${seconds((end - start) / 1e9)} of it is shown`);
    else if (mayBeCut) lines.push("May be cut by --trace-window");
    if (isOnPath(timeline.path, row, start, end)) lines.push("The critical path runs through it");
    return lines;
  }

  describe({x, y, inside}) {
    if (!inside) return null;
    const {timeline} = this;
    const [time, row] = [this.time.at(x), Math.floor(this.rows.at(y))];
    const arrow = this.nearestArrow(this.x(time), this.y(this.rows.at(y)));
    if (arrow) return this.describeMessage(arrow.index);
    const state = stateNear(timeline, row, time);
    if (time >= timeline.start[state] && time <= timeline.end[state]) return this.describeState(row, state);
    return ["No state here", rankAndHost(this.totals, timeline.ranks[row])];
  }

  goTo(rank) {
    this.markedRow = this.timeline.rowOf.get(rank) ?? null;
    this.cursor.clear();
    if (this.markedRow !== null) {
      const span = Math.min(this.rows.span, 21);
      this.rows.set(this.markedRow + 0.5 - span / 2, span);
    }
    this.draw();
    say("no-rank", this.markedRow === null && rank !== null ? `Rank ${rank} is not in the timeline.` : "");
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
    const {time, rows, cursor} = this;
    const redrawn = (act) => (...details) => {
      act(...details);
      this.redraw();
    };
    const aboutCursor = (range, at) => cursor.isActive ? clamp(range.fraction(at), 0, 1) : 0.5;
    const zoomTime = (factor) => redrawn(() => time.zoom(factor, aboutCursor(time, cursor.time)));
    const zoomRows = (factor) => redrawn(() => rows.zoom(factor, aboutCursor(rows, cursor.row + 0.5)));
    const showAll = redrawn(() => [time, rows].forEach((range) => range.reset()));
    const move = redrawn((right, down) => {
      time.move(0.2 * right);
      rows.move(0.2 * down);
    });
    const buttons = {"time-in": zoomTime(2), "time-out": zoomTime(0.5), "ranks-in": zoomRows(2),
                     "ranks-out": zoomRows(0.5), reset: showAll};
    for (const [id, act] of Object.entries(buttons)) byId(id).addEventListener("click", act);
    attachKeys(this.canvas, {
      ...onArrowKeys((right, down) => cursor.isActive ? cursor.step(right, down) : move(right, down)),
      "+": zoomTime(2), "=": zoomTime(2), "-": zoomTime(0.5), PageUp: zoomRows(2), PageDown: zoomRows(0.5),
      0: showAll, Home: showAll,
      Enter: () => cursor.start(),
      m: ({shiftKey}) => cursor.stepMessage(shiftKey ? -1 : 1),
      c: ({shiftKey}) => cursor.stepPath(shiftKey ? -1 : 1),
      Escape: redrawn(() => cursor.clear()),
    });
    for (const id of ["arrows", "path"]) byId(id).addEventListener("change", () => this.redraw());
  }
}
