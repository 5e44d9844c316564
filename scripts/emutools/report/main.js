// Fills the page. The totals come first, since they need no unpacking.

var gantt = null;  // var, as with `ready`: Firefox shows its driver only what is a property of the window

function showLimits(timeline, totals) {
  const [from, until] = totals.window;
  const limits = [];
  if (timeline.ranks.length < totals.ranks) {
    limits.push(`${count(timeline.ranks.length)} of ${count(totals.ranks)} ranks`);
  }
  if (from > 0 || until !== null) {
    limits.push(`the time from ${moment(from, 0)} to ${until === null ? "the end" : moment(until, 0)}`);
  }
  if (limits.length) {
    const messages = totals.has_partial_messages ?
      "Messages that leave it are drawn in part, and dashed if their other rank is missing. Those wholly outside it" :
      "Messages with an end outside it";
    say("limits", `The timeline has ${limits.join(" and ")}. ${messages} are left out. ` +
                  "The rest of the page covers the whole run and all ranks.");
  }
  say("path-note", aboutCriticalPath(timeline));

  const losses = [];
  if (timeline.resolution) {
    losses.push(`Its ${count(timeline.statesSeen)} states are drawn as ${count(timeline.start.length)}: neighbours ` +
                `shorter than ${seconds(timeline.resolution / 1e9)} are merged into blocks of mixed colour.`);
  }
  if (timeline.oneMessageIn > 1) losses.push(`Arrows show a sample of one message in ${count(timeline.oneMessageIn)}.`);
  if (losses.length) {
    say("coarsened", `This timeline was coarsened to fit the page. ${losses.join(" ")} For every detail, trace less, ` +
                     "with --trace-window FROM:UNTIL or --trace-ranks 0-63. The totals are exact.");
  }
}

async function main() {
  const {totals, timeline: packed} = JSON.parse(byId("data").textContent);
  byId("data").remove();
  showHeadline(totals);
  showDiagnosis(totals);
  showSplit(totals);
  const markInSplit = showSplitByRank(totals, (rank) => {
    byId("go-to").value = rank;
    goTo(rank);
    byId("timeline").scrollIntoView();
    byId("gantt").focus({preventScroll: true});
  });
  function goTo(rank) {
    markInSplit(Number.isInteger(rank) && rank >= 0 && rank < totals.ranks ? rank : null);
    gantt?.goTo(rank);
  }
  byId("go-to").addEventListener("change", ({target}) => goTo(target.value ? Number(target.value) : null));
  new Matrix(totals);
  showLinks(totals);
  showCallSites(totals);

  const timeline = await loadTimeline(packed);
  showLimits(timeline, totals);
  if (!timeline.ranks.length) {
    for (const node of byId("timeline").querySelectorAll(".toolbar, canvas, #view + .hint")) node.hidden = true;
    return say("view", "The trace has no states. No simulated time passed within --trace-window and --trace-ranks.");
  }
  for (const [key, title] of CATEGORIES) byId("legend").append(element("span", "", swatch(key), title));
  byId("legend").append(element("span", "", "→ Message"));
  byId("path-switch").hidden = !timeline.path.row.length;
  if (timeline.path.row.length) byId("legend").append(element("span", "", swatch("path"), "Critical path"));
  gantt = new Gantt(timeline, totals);
}

var ready = main().catch((error) => {
  say("view", `The page could not be drawn (${error}). It needs a browser of 2023 or later, and the whole file.`);
  throw error;
});
