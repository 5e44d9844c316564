// The time split of each rank, and the ranks that stand out.

// Returns the rank that works longest, if any does.
function nameWorstRanks(totals, onPick) {
  const {compute, kernel, waiting} = totals.time;
  function name(verb, values) {
    const [most, mean] = [largest(values), sum(values) / values.length];
    if (most <= mean * 1.001) return null;
    const rank = values.indexOf(most);
    byId("worst").append(element("span", "", button(rankAndHost(totals, rank), () => onPick(rank)),
                                 ` ${verb} longest: ${seconds(most)}, against a mean of ${seconds(mean)}.`));
    return rank;
  }
  const busiest = name("works", compute.map((time, rank) => time + kernel[rank]));
  if (busiest === null && totals.ranks > 1) byId("worst").append(element("span", "", "All ranks work equally long."));
  name("waits", waiting);
  return busiest;
}

// Returns a function that marks a rank.
function showSplitByRank(totals, onPick) {
  const canvas = byId("by-rank");
  const busiest = nameWorstRanks(totals, onPick);
  let area, perBar, bars, marked = null;
  const meansOf = (first, last) =>
    PARTS.map(([key]) => sum(totals.time[key].slice(first, last + 1)) / (last + 1 - first));
  const barOf = (rank) => Math.floor(rank / perBar);
  const ranksOf = (bar) => [bar * perBar, Math.min((bar + 1) * perBar, totals.ranks) - 1];
  const edge = (bar) => snapped(area.left + Math.min(1, bar * perBar / totals.ranks) * area.width - 1e-6);

  function draw() {
    area = plotArea(canvas, 64, 8, 12, 22);
    const {pen, top} = area;
    perBar = Math.ceil(totals.ranks / area.width);
    bars = Array.from({length: Math.ceil(totals.ranks / perBar)}, (_, bar) => meansOf(...ranksOf(bar)));
    const tallest = largest(bars.map(sum)) || 1;
    const gap = area.width / bars.length > 6 ? 1 : 0;
    bars.forEach((means, bar) => {
      let y = top + area.height;
      means.forEach((mean, part) => {
        const height = mean / tallest * area.height;
        pen.fillStyle = css(COLOURS[PARTS[part][0]]);
        pen.fillRect(edge(bar), y -= height, edge(bar + 1) - edge(bar) - gap, height);
      });
    });
    for (const time of ticks(0, tallest, 5, 1e-9).values) labelLeft(area, 1 - time / tallest, seconds(time));
    for (const rank of ticks(0, totals.ranks - 1, area.width / 60, 1).values) {
      labelBelow(area, (rank + 0.5) / totals.ranks, rank);
    }
    if (busiest !== null) {
      const x = area.left + (busiest + 0.5) / totals.ranks * area.width;
      pen.fillStyle = css(COLOURS.ink);
      pen.fill(new Path2D(`M${x - 5} 0h10l-5 ${top}z`));
    }
    if (marked !== null) {
      const bar = barOf(marked);
      outline(area, edge(bar), top, edge(bar + 1) - edge(bar), area.height);
    }
    say("by-rank-note", [perBar > 1 ? `By rank; a bar is the mean of ${perBar} ranks.` : "By rank.",
                         busiest === null ? "" : "▼ works longest.", "Click to find a rank in the timeline.",
                         "Keys: ← and → pick a rank, with Shift in larger steps; Enter finds it."].join(" "));
  }

  function describe(first, last) {
    const means = meansOf(first, last);
    return [first === last ? rankAndHost(totals, first) : `Mean of ${rankRange(first, last)}`,
            ...means.map((mean, part) => `${PARTS[part][1]}: ${seconds(mean)} (${percent(mean, sum(means))})`)];
  }

  function mark(rank) {
    marked = rank;
    draw();
  }

  function pick(rank) {
    mark(clamp(rank, 0, totals.ranks - 1));
    announce(area, describe(marked, marked), (marked + 0.5) / totals.ranks, 0.5);
  }

  attachTooltip(canvas, (event) => {
    const {x, inside} = pointIn(area, event);
    return inside ? describe(...ranksOf(barOf(x * totals.ranks))) : null;
  });
  canvas.addEventListener("click", (event) => {
    const {x, inside} = pointIn(area, event);
    if (inside) onPick(Math.floor(x * totals.ranks));
  });
  const step = (direction) => ({shiftKey}) =>
    pick(marked === null ? 0 : marked + direction * (shiftKey ? Math.ceil(totals.ranks / 20) : 1));
  attachKeys(canvas, {
    ArrowLeft: step(-1), ArrowRight: step(1), Home: () => pick(0), End: () => pick(totals.ranks),
    Enter: () => onPick(marked ?? busiest ?? 0), Escape: () => mark(null),
  });
  keepDrawn(canvas, draw);
  return mark;
}
