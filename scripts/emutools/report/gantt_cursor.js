// What the keys have picked in the Gantt chart: a state or a message of one row.

class Cursor {
  constructor(chart) {
    Object.assign(this, {chart, timeline: chart.timeline});
    this.clear();
  }

  clear() { Object.assign(this, {row: null, time: null, state: null, message: null, stay: null}); }
  get isActive() { return this.row !== null; }

  // It starts again in view, on the marked rank if that is seen, once the view has moved away from it.
  enterView() {
    const {time, firstRow, lastRow, markedRow} = this.chart;
    const isSeen = (row) => row !== null && row >= firstRow && row <= lastRow;
    if (isSeen(this.row) && this.time >= time.from && this.time <= time.at(1)) return;
    this.clear();
    Object.assign(this, {row: isSeen(markedRow) ? markedRow : firstRow, time: time.from});
  }

  pickState(row, state, time) {
    Object.assign(this, {row, state, time, message: null, stay: null});
  }

  start() {
    this.enterView();
    this.pickState(this.row, stateNear(this.timeline, this.row, this.time), this.time);
    this.show();
  }

  step(right, down) {
    const {first, start, end, ranks} = this.timeline;
    this.enterView();
    const row = clamp(this.row + down, 0, ranks.length - 1);
    const near = down || this.state === null ? stateNear(this.timeline, row, this.time) : this.state;
    const state = clamp(near + right, first[row], first[row + 1] - 1);
    const isInside = start[state] <= this.time && this.time < end[state];
    this.pickState(row, state, isInside ? this.time : start[state]);
    this.show();
  }

  // Through the messages that the row sends or receives, in the order of their departures.
  stepMessage(direction) {
    const {sender, receiver, sent, arrived} = this.timeline.messages;
    this.enterView();
    const isAhead = (i) => this.message !== null || (direction > 0 ? arrived[i] >= this.time : sent[i] <= this.time);
    let i = (this.message ?? (direction > 0 ? -1 : sent.length)) + direction;
    const exists = () => i >= 0 && i < sent.length;
    while (exists() && !((sender[i] === this.row || receiver[i] === this.row) && isAhead(i))) i += direction;
    if (!exists()) {
      const rank = this.timeline.ranks[this.row];
      return this.show([`Rank ${rank} has no ${direction > 0 ? "later" : "earlier"} message in the timeline`]);
    }
    Object.assign(this, {message: i, state: null, stay: null, time: sender[i] === this.row ? sent[i] : arrived[i]});
    this.show();
  }

  stepPath(direction) {
    const {path} = this.timeline;
    this.enterView();
    let stay = this.stay === null ? stayNear(path, this.time) : this.stay + direction;
    while (path.row[stay] < 0) stay += direction;
    if (path.row[stay] === undefined) return this.show(["No more of the critical path is in the timeline"]);
    const [row, from, to] = [path.row[stay], path.entered[stay], path.left[stay]];
    Object.assign(this, {row, stay, time: from, state: null, message: null});
    this.show(["Critical path", rankAndHost(this.chart.totals, path.rank[stay]), interval(from, to)]);
  }

  show(lines) {
    const {chart} = this;
    const {time, rows} = chart;
    this.time = clamp(this.time, time.low, time.high);
    time.reveal(this.time, this.time);
    rows.reveal(this.row, this.row + 1);
    chart.draw();
    lines ??= this.message === null ? chart.describeState(this.row, this.state) : chart.describeMessage(this.message);
    announce(chart.area, lines, time.fraction(this.time), rows.fraction(this.row + 1));
  }

  draw() {
    const {chart, state, stay, timeline: {start, end, path}} = this;
    const {pen} = chart.area;
    if (this.message !== null) {
      pen.save();
      for (const [colour, lineWidth] of [[COLOURS.paper, 5], [COLOURS.mark, 3]]) {
        Object.assign(pen, {strokeStyle: css(colour), fillStyle: css(colour), lineWidth});
        chart.drawArrow(chart.arrowOf(this.message), 2 * lineWidth + 4);
      }
      pen.restore();
    } else if (state !== null || stay !== null) {
      const extent = stay === null ? [start[state], end[state]] : [path.entered[stay], path.left[stay]];
      const [from, to] = extent.map((time) => chart.nearCanvas(chart.x(time)));
      outline(chart.area, from, chart.y(this.row), to - from, chart.rowHeight);
    }
  }
}
