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
    byId("split-bar").append(barPiece(key, spent, whole));
    byId("split").append(element("div", "", swatch(key), title, element("strong", "", percent(spent, whole)),
                                 element("p", "hint", `${seconds(spent / totals.ranks)} a rank: ${meaning}`)));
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
  const delay = numberColumn("Delay (estimate)", (link) => link.delay_seconds, seconds);
  fillTable("links", links, [
    textColumn("Link", (link) => link.name),
    numberColumn("Carried", (link) => link.bytes, bytes),
    shareColumn("Utilisation", (link) => link.utilisation, 1),
    ...(links.some((link) => "delay_seconds" in link) ? [delay] : []),
  ]);
}

function showCallSites(totals) {
  fillTable("sites", [...totals.call_sites].sort((a, b) => b.seconds - a.seconds), [
    ...SITE_COLUMNS,
    numberColumn("Calls", (site) => site.calls, count),
    numberColumn("Time", (site) => site.seconds, seconds),
    numberColumn("Each", (site) => site.calls ? site.seconds / site.calls : undefined, seconds),
    shareColumn("Share of all time", (site) => site.seconds, timeOfAllRanks(totals)),
  ]);
}
