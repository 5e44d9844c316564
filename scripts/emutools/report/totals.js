// The parts of the page that cover the whole run and all ranks, whatever the limits of the timeline.

const PARTS = [
  ["compute", "Compute", "the program's own code"],
  ["kernel", "Kernels", "BLAS and the like"],
  ["transfer", "Transfer", "in MPI, moving data"],
  ["waiting", "Waiting", "blocked or polling"],
];
const OUTCOMES = {
  finished: "",
  stopped: "The run was stopped early. This page covers only the part that ran.",
  aborted: "The program aborted. This page covers only the part that ran.",
  interrupted: "The run was interrupted. This page covers only the part that ran, and its time is no prediction.",
  deadlock: "The run ended in a deadlock. This page covers only the part that ran.",
};
const RAMP = [[214, 232, 240], [62, 164, 201], [18, 38, 92]];

const rankAndHost = (totals, rank) => `Rank ${rank} on ${totals.hosts[totals.host_of_rank[rank]]}`;
const timeOfAllRanks = (totals) => sum(PARTS.map(([key]) => sum(totals.time[key])));

function showHeadline(totals) {
  const where = `${counted(totals.ranks, "rank")} of ${totals.platform}`;
  document.title = `${totals.program} on ${where}`;
  say("headline", `${totals.program}: ${seconds(totals.simulated_seconds)} on ${where}`);
  say("command", totals.command);
  const isKnown = Object.hasOwn(OUTCOMES, totals.outcome);
  say("outcome", isKnown ? OUTCOMES[totals.outcome] : `The run did not finish: ${totals.outcome}.`);
  const warnings = totals.warnings ?? [];
  byId("warnings").append(...warnings.map((warning) => element("li", "", warning)));
  byId("warnings").hidden = warnings.length === 0;
}

function showSplit(totals) {
  const whole = timeOfAllRanks(totals);
  for (const [key, title, meaning] of PARTS) {
    const spent = sum(totals.time[key]);
    const piece = element("span");
    Object.assign(piece.style, {width: percent(spent, whole), background: css(COLOURS[key])});
    byId("split-bar").append(piece);
    byId("split").append(element("div", "", swatch(COLOURS[key]), title, element("strong", "", percent(spent, whole)),
                                 element("p", "hint", `${seconds(spent / totals.ranks)} a rank: ${meaning}`)));
  }
}

function showSplitByRank(totals, onPick) {
  const canvas = byId("by-rank");
  let area, perBar, bars;
  const meansOf = (bar) => PARTS.map(([key]) => {
    const values = totals.time[key].slice(bar * perBar, (bar + 1) * perBar);
    return sum(values) / values.length;
  });

  function draw() {
    area = plotArea(canvas, 64, 8, 12, 22);
    perBar = Math.ceil(totals.ranks / area.width);
    bars = Array.from({length: Math.ceil(totals.ranks / perBar)}, (_, bar) => meansOf(bar));
    const tallest = largest(bars.map(sum)) || 1;
    const edge = (bar) => Math.round(area.left + Math.min(1, bar * perBar / totals.ranks) * area.width);
    const gap = area.width / bars.length > 6 ? 1 : 0;
    bars.forEach((means, bar) => {
      let y = area.top + area.height;
      means.forEach((mean, part) => {
        const height = mean / tallest * area.height;
        area.pen.fillStyle = css(COLOURS[PARTS[part][0]]);
        area.pen.fillRect(edge(bar), y -= height, edge(bar + 1) - edge(bar) - gap, height);
      });
    });
    for (const time of ticks(0, tallest, 5, 1e-9).values) labelLeft(area, 1 - time / tallest, seconds(time));
    for (const rank of ticks(0, totals.ranks - 1, area.width / 60, 1).values) {
      labelBelow(area, (rank + 0.5) / totals.ranks, rank);
    }
    const note = perBar > 1 ? `By rank; a bar is the mean of ${perBar} ranks.` : "By rank.";
    say("by-rank-note", `${note} Click to find a rank in the timeline.`);
  }

  attachTooltip(canvas, (event) => {
    const {x, inside} = pointIn(area, event);
    if (!inside) return null;
    const bar = Math.floor(x * totals.ranks / perBar);
    const [first, last] = [bar * perBar, Math.min((bar + 1) * perBar, totals.ranks) - 1];
    return [first === last ? rankAndHost(totals, first) : `Mean of ${rankRange(first, last)}`,
            ...bars[bar].map((mean, part) => `${PARTS[part][1]}: ${seconds(mean)} (${percent(mean, sum(bars[bar]))})`)];
  });
  canvas.addEventListener("click", (event) => {
    const {x, inside} = pointIn(area, event);
    if (inside) onPick(Math.floor(x * totals.ranks));
  });
  addEventListener("resize", draw);
  draw();
}

function rampColour(fraction) {
  const step = fraction < 0.5 ? 0 : 1;
  return RAMP[step].map((low, channel) => Math.round(low + (RAMP[step + 1][channel] - low) * (2 * fraction - step)));
}

function showMatrix({matrix: {cells, ranks_per_cell: perCell}, ranks}) {
  const canvas = byId("matrix");
  const side = Math.ceil(ranks / perCell);
  const byPlace = new Map(cells.map((cell) => [cell[0] * side + cell[1], cell]));
  const ranksOf = (index) => rankRange(index * perCell, Math.min((index + 1) * perCell, ranks) - 1);
  let area;

  function draw() {
    const [field, format] = byId("by-bytes").checked ? [3, bytes] : [2, count];
    const used = cells.filter((cell) => cell[field] > 0).sort((a, b) => a[field] - b[field]);
    const [least, most] = used.length ? [used[0][field], used.at(-1)[field]] : [0, 0];
    area = plotArea(canvas, 64, 6, 12, 40);
    const {pen, left, top, width, height} = area;
    pen.fillStyle = css(COLOURS.nothing);
    pen.fillRect(left, top, width, height);
    const edge = (index, size) => Math.round(Math.min(1, index * perCell / ranks) * size);
    const extent = (index, size) => Math.max(1, edge(index + 1, size) - edge(index, size));
    for (const cell of used) {
      const [row, column] = cell;
      pen.fillStyle = css(rampColour(most > least ? Math.log(cell[field] / least) / Math.log(most / least) : 1));
      pen.fillRect(left + edge(column, width), top + edge(row, height), extent(column, width), extent(row, height));
    }
    for (const rank of ticks(0, ranks - 1, width / 50, 1).values) {
      labelLeft(area, (rank + 0.5) / ranks, rank);
      labelBelow(area, (rank + 0.5) / ranks, rank);
    }
    pen.fillText("Receiver", left + width / 2, top + height + 32);
    pen.rotate(-Math.PI / 2);
    pen.fillText("Sender", -top - height / 2, 8);
    say("least", format(least));
    say("most", format(most));
  }

  attachTooltip(canvas, (event) => {
    const {x, y, inside} = pointIn(area, event);
    if (!inside) return null;
    const [row, column] = [y, x].map((fraction) => Math.floor(fraction * ranks / perCell));
    const [, , messages, size] = byPlace.get(row * side + column) ?? [0, 0, 0, 0];
    return [`From ${ranksOf(row)} to ${ranksOf(column)}`, `${bytes(size)} in ${counted(messages, "message")}`];
  });
  byId("ramp").style.background = `linear-gradient(to right, ${RAMP.map(css).join(",")})`;
  const [messages, size] = [2, 3].map((field) => sum(cells.map((cell) => cell[field])));
  const grouping = perCell > 1 ? ` A cell sums ${perCell} senders by ${perCell} receivers.` : "";
  say("matrix-note", `${bytes(size)} in ${counted(messages, "message")}. The scale is logarithmic.${grouping}`);
  for (const id of ["by-bytes", "by-messages"]) byId(id).addEventListener("change", draw);
  addEventListener("resize", draw);
  draw();
}

function meter(part, whole) {
  const level = element("span");
  level.style.width = percent(Math.min(part, whole), whole);
  return element("span", "", percent(part, whole), element("span", "meter", level));
}

// A column is a title, a class and a function of the row.
function fillTable(id, rows, columns) {
  if (!rows.length) return byId(id).append(element("caption", "hint", "None in this run."));
  byId(id).append(element("tr", "", ...columns.map(([title, kind]) => element("th", kind, title))));
  for (const row of rows) {
    byId(id).append(element("tr", "", ...columns.map(([, kind, cell]) => element("td", kind, cell(row)))));
  }
}

function showLinks({links, contention: {messages, delayed_messages, delay_seconds, transfer_seconds}}) {
  const listed = sum(links.map((link) => link.delay_seconds ?? 0));
  say("contention", !delayed_messages ? `Contention delayed none of ${counted(messages, "message")}.` :
    `Contention delayed ${count(delayed_messages)} of ${counted(messages, "message")} ` +
    `(${percent(delayed_messages, messages)}) by ${seconds(delay_seconds)} in all, which is ` +
    `${percent(delay_seconds, transfer_seconds)} of their time in transfer. ` +
    "Messages travel at the same time, so this is not the time that the run lost. " +
    `The links below account for ${percent(listed, delay_seconds)} of the delay.`);
  const delay = ["Delay (estimate)", "number", (link) => "delay_seconds" in link ? seconds(link.delay_seconds) : ""];
  fillTable("links", links, [
    ["Link", "", (link) => link.name],
    ["Carried", "number", (link) => bytes(link.bytes)],
    ["Utilisation", "number", (link) => meter(link.utilisation, 1)],
    ...(links.some((link) => "delay_seconds" in link) ? [delay] : []),
  ]);
}

function placeOf({file, line, object = "", offset}) {
  if (file) return line ? `${file}:${line}` : file;
  return offset === undefined ? object : `${object}+0x${offset.toString(16)}`;
}

function showCallSites(totals) {
  const whole = timeOfAllRanks(totals);
  fillTable("sites", [...totals.call_sites].sort((a, b) => b.seconds - a.seconds), [
    ["Call", "", (site) => site.call],
    ["Called from", "", (site) => site.function || "?"],
    ["Place", "", placeOf],
    ["Calls", "number", (site) => count(site.calls)],
    ["Time", "number", (site) => seconds(site.seconds)],
    ["Each", "number", (site) => site.calls ? seconds(site.seconds / site.calls) : ""],
    ["Share of all time", "number", (site) => meter(site.seconds, whole)],
  ]);
}
