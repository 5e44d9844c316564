// Who sends to whom. A cell is [row, column, messages, bytes], and the axes count ranks.

const RAMP = ["few", "some", "many"];

function rampColour(fraction) {
  const step = fraction < 0.5 ? 0 : 1;
  const [low, high] = [step, step + 1].map((index) => COLOURS[RAMP[index]]);
  return low.map((value, channel) => Math.round(value + (high[channel] - value) * (2 * fraction - step)));
}

class Matrix {
  constructor({matrix: {cells, ranks_per_cell: perCell}, ranks}) {
    const side = Math.ceil(ranks / perCell);
    Object.assign(this, {cells, perCell, ranks, side, canvas: byId("matrix"), picked: null, dragged: null});
    this.byPlace = new Map(cells.map((cell) => [cell[0] * side + cell[1], cell]));
    [this.senders, this.receivers] = [0, 1].map(() => new Range(0, ranks, Math.min(ranks, 2 * perCell)));
    byId("ramp").style.background = `linear-gradient(to right, ${RAMP.map(themed).join(",")})`;
    const [messages, size] = [2, 3].map((field) => sum(cells.map((cell) => cell[field])));
    const grouping = perCell > 1 ? ` A cell sums ${perCell} senders by ${perCell} receivers.` : "";
    say("matrix-note", `${bytes(size)} in ${counted(messages, "message")}. The scale is logarithmic.${grouping}`);
    this.listenToPointer();
    this.listenToControls();
    keepDrawn(this.canvas, () => this.draw());
  }

  cell(row, column) { return this.byPlace.get(row * this.side + column) ?? [row, column, 0, 0]; }
  ranksOf(index) { return [index * this.perCell, Math.min((index + 1) * this.perCell, this.ranks)]; }

  // The first and last cell that each pixel of an axis stands for: one, unless cells are smaller than pixels.
  cellsByPixel(axis, length) {
    const pixels = inPixels(length);
    const indexAt = (pixel) => Math.floor(axis.at(pixel / pixels) / this.perCell);
    const one = (_, pixel) => [indexAt(pixel + 0.5), indexAt(pixel + 0.5)];
    const several = (_, pixel) => [indexAt(pixel), Math.max(indexAt(pixel), indexAt(pixel + 1) - 1)];
    return Array.from({length: pixels}, axis.span / this.perCell <= pixels ? one : several);
  }

  // Both the colour and the figures of a pixel come from here, so they cannot disagree.
  cellAt(x, y) {
    const [[top, bottom], [left, right]] = [this.rowsByPixel[y], this.columnsByPixel[x]];
    let heaviest = null;
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        const cell = this.cell(row, column);
        if (!heaviest || cell[this.field] > heaviest[this.field]) heaviest = cell;
      }
    }
    return heaviest;
  }

  paint(least, most) {
    const image = new ImageData(this.columnsByPixel.length, this.rowsByPixel.length);
    const line = 4 * image.width;
    const repeats = (byPixel, at) => at > 0 && byPixel[at][0] === byPixel[at - 1][0];
    const colourOf = (value) => !value ? COLOURS.nothing :
      rampColour(most > least ? Math.log(value / least) / Math.log(most / least) : 1);
    for (let y = 0; y < image.height; y++) {
      if (repeats(this.rowsByPixel, y)) {
        image.data.copyWithin(y * line, (y - 1) * line, y * line);
        continue;
      }
      for (let x = 0, colour; x < image.width; x++) {
        if (!repeats(this.columnsByPixel, x)) colour = [...colourOf(this.cellAt(x, y)[this.field]), 255];
        image.data.set(colour, y * line + 4 * x);
      }
    }
    return image;
  }

  draw() {
    const {senders, receivers} = this;
    const [field, format] = byId("by-bytes").checked ? [3, bytes] : [2, count];
    const used = this.cells.map((cell) => cell[field]).filter((value) => value > 0);
    const most = largest(used), least = used.reduce((a, b) => Math.min(a, b), most);
    say("least", format(least));
    say("most", format(most));
    const area = plotArea(this.canvas, 64, 6, 12, 40);
    const {pen, left, top, width, height} = area;
    Object.assign(this, {area, field, rowsByPixel: this.cellsByPixel(senders, height),
                         columnsByPixel: this.cellsByPixel(receivers, width)});
    pen.putImageData(this.paint(least, most), inPixels(left), inPixels(top));
    for (const [axis, label] of [[senders, labelLeft], [receivers, labelBelow]]) {
      for (const rank of ticks(axis.from - 0.5, axis.at(1) - 0.5, width / 50, 1).values) {
        label(area, axis.fraction(rank + 0.5), rank);
      }
    }
    Object.assign(pen, {fillStyle: css(COLOURS.muted), textAlign: "center"});
    pen.fillText("Receiver", left + width / 2, top + height + 32);
    pen.rotate(-Math.PI / 2);
    pen.fillText("Sender", -top - height / 2, 8);
    pen.rotate(Math.PI / 2);
    if (!this.picked) return;
    const {x0, x1, y0, y1} = this.pickedBox();
    clipTo(area);
    outline(area, left + x0 * width, top + y0 * height, (x1 - x0) * width, (y1 - y0) * height);
  }

  pickedBox() {
    const [y0, y1] = this.ranksOf(this.picked.row).map((rank) => this.senders.fraction(rank));
    const [x0, x1] = this.ranksOf(this.picked.column).map((rank) => this.receivers.fraction(rank));
    return {x0, x1, y0, y1};
  }

  describe([row, column, messages, size]) {
    const [from, to] = [row, column].map((index) => rankRange(this.ranksOf(index)[0], this.ranksOf(index)[1] - 1));
    return [`From ${from} to ${to}`, `${bytes(size)} in ${counted(messages, "message")}`];
  }

  step(right, down) {
    const [row, column] = this.picked ? [this.picked.row + down, this.picked.column + right] :
      [this.senders, this.receivers].map((axis) => Math.floor(axis.from / this.perCell));
    this.picked = {row: clamp(row, 0, this.side - 1), column: clamp(column, 0, this.side - 1)};
    this.senders.reveal(...this.ranksOf(this.picked.row));
    this.receivers.reveal(...this.ranksOf(this.picked.column));
    this.draw();
    const {x1, y1} = this.pickedBox();
    announce(this.area, this.describe(this.cell(this.picked.row, this.picked.column)), x1, y1);
  }

  // About a point, or else the picked cell, or else the middle.
  zoom(factor, about) {
    const {x0, x1, y0, y1} = this.picked ? this.pickedBox() : {x0: 0, x1: 1, y0: 0, y1: 1};
    const {x, y} = about ?? {x: (x0 + x1) / 2, y: (y0 + y1) / 2};
    this.receivers.zoom(factor, clamp(x, 0, 1));
    this.senders.zoom(factor, clamp(y, 0, 1));
    this.draw();
  }

  listenToPointer() {
    const on = (type, act) =>
      this.canvas.addEventListener(type, (event) => act(event, pointIn(this.area, event)), {passive: false});
    attachTooltip(this.canvas, (event) => {
      const {x, y, inside} = pointIn(this.area, event);
      if (!inside || this.dragged) return null;
      const pixel = [x * this.columnsByPixel.length, y * this.rowsByPixel.length].map(Math.floor);
      return this.describe(this.cellAt(...pixel));
    });
    on("wheel", (event, at) => {
      const span = this.senders.span;
      this.zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -300, 300) / 300), at);
      // With nothing left to zoom, the wheel scrolls the page.
      if (event.ctrlKey || span !== this.senders.span) event.preventDefault();
    });
    on("dblclick", (_, at) => this.zoom(2, at));
    on("pointerdown", (event, at) => {
      if (event.button) return;
      this.canvas.setPointerCapture(event.pointerId);
      this.dragged = at;
    });
    on("pointermove", (_, at) => {
      if (!this.dragged) return;
      this.receivers.move(this.dragged.x - at.x);
      this.senders.move(this.dragged.y - at.y);
      this.dragged = at;
      this.draw();
    });
    for (const type of ["pointerup", "pointercancel"]) on(type, () => this.dragged = null);
  }

  listenToControls() {
    const [zoomIn, zoomOut, showAll] = [2, 0.5, 0].map((factor) => () => this.zoom(factor));
    for (const [id, act] of [["matrix-in", zoomIn], ["matrix-out", zoomOut], ["matrix-reset", showAll]]) {
      byId(id).addEventListener("click", act);
    }
    for (const id of ["by-bytes", "by-messages"]) byId(id).addEventListener("change", () => this.draw());
    attachKeys(this.canvas, {
      ...onArrowKeys((right, down, {shiftKey}) => shiftKey ? this.step(10 * right, 10 * down) : this.step(right, down)),
      "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: showAll, Home: showAll,
      Escape: () => {
        this.picked = null;
        this.draw();
      },
    });
  }
}
