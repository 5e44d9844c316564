// Why the run takes its time, in the words of emurun's analysis.

const PATH_PARTS = [
  ["computation", "Computation", "compute"],
  ["memory_contention", "Memory contention", "kernel"],
  ["overheads", "Overheads", "mark"],
  ["latency", "Latency", "transfer"],
  ["bandwidth", "Bandwidth", "path"],
  ["network_contention", "Network contention", "waiting"],
  ["within_hosts", "Messages within hosts", "many"],
  ["other", "Other", "muted"],
];

const capitalised = (sentence) => sentence.charAt(0).toUpperCase() + sentence.slice(1);

function showDiagnosis({analysis}) {
  if (!analysis) {
    return say("verdict", "This trace has no diagnosis: its run neither finished nor was stopped, or an older emurun " +
                          "wrote it.");
  }
  const [verdict, ...findings] = analysis.diagnosis.map(capitalised);
  say("verdict", verdict ?? "");
  byId("findings").append(...findings.map((finding) => element("li", "", finding)));

  const whole = sum(Object.values(analysis.critical_path));
  byId("path-details").hidden = whole === 0;
  for (const [key, title, colour] of PATH_PARTS) {
    const spent = analysis.critical_path[key];
    if (!spent) continue;
    byId("path-bar").append(barPiece(colour, spent, whole));
    const label = `${title} ${seconds(spent)} (${percent(spent, whole)})`;
    byId("path-parts").append(element("span", "", swatch(colour), label));
  }
  fillTable("path-sites", analysis.critical_sites, [
    ...SITE_COLUMNS,
    numberColumn("Messages", (site) => site.messages, count),
    numberColumn("Time", (site) => site.seconds, seconds),
    shareColumn("Share of the path", (site) => site.seconds, whole),
  ]);
}
