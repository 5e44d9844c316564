"""comparison.html: one page that compares the points. It needs no other file, and runs no script."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from emutools.sweep import charts
from emutools.sweep.analysis_columns import PATH_PARTS, path_column
from emutools.sweep.axes import describe, varying_columns
from emutools.sweep.figures import ENERGY_TITLE
from emutools.sweep.judging import Judge
from emutools.sweep.metrics import Spread
from emutools.sweep.sizes import Size, curves_of, size_sentence, sizes_heading

MOST_ROWS = 2000
HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>emusweep: the points compared</title>"""


def section(heading: str, lines: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    return f"<h2>{escape(heading[0].upper() + heading[1:])}</h2><ul>{items}</ul>" if items else ""


def legend(entries: Iterable[tuple[str, str]]) -> str:
    return f'<ul class="legend">{"".join(f"<li>{mark} {escape(text)}</li>" for mark, text in entries)}</ul>'


def titles(judge: Judge) -> dict[str, str]:
    cost = {"node_hours": "node-hours"}
    if not judge.figure.is_whole_run and judge.figure.is_time:
        cost = {"figure_node_hours": "node-hours of that time"}
    return {"figure": judge.figure.title, judge.efficiency_column: judge.efficiency_column.replace("_", " "), **cost}


def energy_titles(spreads: Sequence[Spread], judge: Judge) -> dict[str, str]:
    """Of what some point has, and the figure does not show already."""
    named = {} if judge.figure.is_energy else {"energy_joules": ENERGY_TITLE}
    named["gflops_per_watt"] = "Gflop/s per watt"
    return {metric: title for metric, title in named.items() if any(spread.values(metric) for spread in spreads)}


def extremes(spreads: Sequence[Spread], judge: Judge, columns: Sequence[str]) -> Iterable[str]:
    figure, _, cost = titles(judge).items()
    sought = [("Best", figure, -1 if judge.figure.is_rate else 1), ("Fewest", cost, 1)]
    for named in energy_titles(spreads, judge).items():
        sought.append(("Least", named, 1) if named[0] == "energy_joules" else ("Most", named, -1))
    for word, (metric, title), sign in sought:
        means = [(mean, spread) for spread in spreads if (mean := spread.mean(metric)) is not None]
        if means:
            mean, spread = min(means, key=lambda pair: sign * pair[0])
            yield f"{word} {title}: {mean:.4g}, at {describe(spread.setting, columns)}"


def drawings(spreads: Sequence[Spread], judge: Judge) -> str:
    curves = curves_of(spreads)
    shown = curves[: charts.MOST_CURVES]
    limits = {judge.efficiency_column: judge.least_efficiency}
    metrics = titles(judge) | energy_titles(spreads, judge)
    figures = "".join(charts.chart(shown, metric, title, limits.get(metric)) for metric, title in metrics.items())
    if not figures:
        return ""
    keys = legend((charts.swatch(number), curve.label) for number, curve in enumerate(shown) if curve.label)
    cut = f"<p>The charts show the first {len(shown)} of {len(curves)} curves.</p>" if shown != curves else ""
    return f'<h2>Against the ranks</h2>{keys}<div class="charts">{figures}</div>{cut}'


def analysis_cells(spread: Spread) -> str:
    if not (analyses := [row.analysis for row in spread.rows if row.analysis]):
        return "<td></td><td></td>"
    seconds = [statistics.mean(each[path_column(part)] or 0 for each in analyses) for part in PATH_PARTS]
    shares = [(number, each / sum(seconds)) for number, each in enumerate(seconds) if each > 0]
    bars = "".join(f'<span class="c{number}" style="width:{share:.2%}"></span>' for number, share in shares)
    words = ", ".join(f"{PATH_PARTS[number].replace('_', ' ')} {share:.0%}" for number, share in shares)
    limits = ", ".join(dict.fromkeys(str(each["bottleneck"]).replace("_", " ") for each in analyses))
    path = f'<div class="path" role="img" aria-label="{words}" title="{words}">{bars}</div>'
    return f"<td>{escape(limits)}</td><td>{path}</td>"


def table(spreads: Sequence[Spread], judge: Judge, columns: Sequence[str], sizes: Sequence[Size]) -> str:
    metrics = {"nodes": "nodes", **titles(judge), **energy_titles(spreads, judge)}
    if not judge.figure.is_whole_run:
        metrics["simulated_seconds"] = "whole run (s)"
    is_analysed = any(row.analysis for spread in spreads for row in spread.rows)
    chosen = {id(size.largest) for size in sizes}

    def number(spread: Spread, metric: str) -> str:
        style = {judge.efficiency_column: ".1%", "nodes": "g"}.get(metric, ".4g")
        return f'<td class="number">{"&ndash;" if (mean := spread.mean(metric)) is None else format(mean, style)}</td>'

    head = "".join(f"<th>{escape(column)}</th>" for column in columns)
    head += "".join(f'<th class="number">{title}</th>' for title in metrics.values())
    head += "<th>limited by</th><th>critical path</th>" if is_analysed else ""
    body = ""
    for spread in spreads[:MOST_ROWS]:
        body += '<tr class="chosen">' if id(spread) in chosen else "<tr>"
        body += "".join(f"<td>{escape(spread.setting[column])}</td>" for column in columns)
        body += "".join(number(spread, metric) for metric in metrics)
        body += (analysis_cells(spread) if is_analysed else "") + "</tr>\n"
    notes = ["Figures are means over the seeds."] if len(spreads[0].rows) > 1 else []
    notes += ["The largest sizes are in bold."] if any(size.largest for size in sizes) else []
    notes += [f"These are the first {MOST_ROWS} of {len(spreads)} in spread.csv."] if len(spreads) > MOST_ROWS else []
    keys = [(f'<span class="key c{number}"></span>', part.replace("_", " ")) for number, part in enumerate(PATH_PARTS)]
    return (
        f'<h2>The points</h2><div class="scrolls" tabindex="0"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>{legend(keys) if is_analysed else ''}<p>{' '.join(notes)}</p>"
    )


def comparison_page(command: str, spreads: Sequence[Spread], judge: Judge, sizes: Sequence[Size]) -> bytes:
    rows = [row for spread in spreads for row in spread.rows]
    columns = list(dict.fromkeys([*varying_columns([spread.setting for spread in spreads]), "ranks"]))
    lacking = [
        f"{describe(row.setting, columns)} ({row.folder}): {row.why_no_figure or f'{row.outcome} {row.cause}'}"
        for row in rows
        if "figure" not in row.metrics
    ]
    warnings = Counter(text for row in rows for text in row.warnings).most_common(MOST_ROWS)
    problem = "grows with the ranks" if judge.is_weak else "is the same at every size"
    parts = [
        HEAD,
        f"<style>{Path(__file__).with_name('page.css').read_text()}</style>",
        f"<h1>{len(rows)} point{'s' * (len(rows) != 1)} compared</h1><p><code>{escape(command)}</code></p>",
        f"<p>They are judged by {escape(judge.figure.description)}. The problem {problem}.</p>",
        section("At a glance", extremes(spreads, judge, columns)),
        section(sizes_heading(judge), (size_sentence(size, judge) for size in sizes[:MOST_ROWS])),
        drawings(spreads, judge),
        table(spreads, judge, columns, sizes),
        section(f"Points without a figure: {len(lacking)}", lacking[:MOST_ROWS]),
        section("Warnings", (f"At {count} of {len(rows)} points: {text}" for text, count in warnings)),
    ]
    return "\n".join([*parts, "</html>\n"]).encode(errors="backslashreplace")
