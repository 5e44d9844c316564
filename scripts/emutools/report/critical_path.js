// The critical path over the Gantt chart. A stay is a stretch of it on one rank, and a message leads to the next.

const MOST_HOPS = 300;  // more lines between the stays would hide the states

const stayNear = ({entered}, time) => lastBy(entered, time, 0, entered.length - 1);

// Whether the path is on the row at some time between the two, or at the one if they are the same.
function isOnPath(path, row, from, to) {
  for (let i = stayNear(path, from); i < path.row.length && path.entered[i] <= to; i++) {
    const overlap = Math.min(to, path.left[i]) - Math.max(from, path.entered[i]);
    if (path.row[i] === row && (overlap > 0 || (overlap === 0 && from === to))) return true;
  }
  return false;
}

function drawCriticalPath(chart) {
  const {timeline: {path}, time, rowHeight, area: {pen}} = chart;
  const [first, last] = [stayNear(path, time.from), Math.min(stayNear(path, time.at(1)) + 1, path.row.length - 1)];
  const thickness = clamp(rowHeight / 5, 2, 5);
  const heightOf = (stay) => chart.y(path.row[stay] + (rowHeight >= DETAIL_ROW ? 0.85 : 0.5));  // below the names
  const drawnUntil = new Float64Array(chart.timeline.ranks.length);
  pen.save();
  pen.fillStyle = pen.strokeStyle = css(COLOURS.path);
  pen.lineWidth = 2;
  for (let i = first; i <= last; i++) {
    if (path.row[i] < 0) continue;
    const [from, to] = [path.entered[i], path.left[i]].map((at) => chart.nearCanvas(chart.x(at)));
    // Whole pixels, each once: a canvas would draw nothing of a thousand stays that share one.
    const [left, right] = [Math.max(Math.floor(from), drawnUntil[path.row[i]]), Math.ceil(to)];
    if (right > left) pen.fillRect(left, heightOf(i) - thickness / 2, right - left, thickness);
    drawnUntil[path.row[i]] = right;
    if (last - first > MOST_HOPS || i === last || path.row[i + 1] < 0) continue;
    chart.line({x0: chart.x(path.left[i]), y0: heightOf(i), x1: chart.x(path.entered[i + 1]), y1: heightOf(i + 1)});
  }
  pen.restore();
}

function aboutCriticalPath({path: {row, left}, pathEndsEarly}) {
  const notes = [];
  if (pathEndsEarly) {
    notes.push(`The critical path is marked only until ${moment(left.at(-1) / 1e9, left.at(-1) / 1e13)}: the trace ` +
               `holds only its first ${count(row.length)} stretches. To see later ones, trace with --trace-window.`);
  }
  if (row.includes(-1)) notes.push("The critical path has gaps where it is on ranks that are not in the timeline.");
  return notes.join(" ");
}
