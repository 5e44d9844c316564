"""A metric against the ranks, as SVG that takes its colours from the page."""

import math
from collections.abc import Sequence
from html import escape

from emutools.sweep.sizes import Curve

WIDTH, HEIGHT = 320, 240
LEFT, RIGHT, TOP, BOTTOM = 58, 304, 10, 200
LABEL_WIDTH = 42
COLOURS = 8
DASHES = ("none", "6 3", "2 3")
MOST_CURVES = COLOURS * len(DASHES)


def stroke(number: int) -> str:
    return f'class="curve c{number % COLOURS}" stroke-dasharray="{DASHES[number // COLOURS]}"'


def swatch(number: int) -> str:
    return f'<svg width="28" height="10" aria-hidden="true"><path d="M0 5H28" {stroke(number)}/></svg>'


def round_ticks(highest: float) -> list[float]:
    decade = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(decade * factor for factor in (1, 2, 2.5, 5, 10, 20) if decade * factor * 5 >= highest)
    return [step * count for count in range(math.ceil(highest / step - 1e-9) + 1)]


def chart(curves: Sequence[Curve], metric: str, title: str, limit: float | None = None) -> str:
    """Empty if there is nothing to draw. Bars span the seeds."""
    values = [value for curve in curves for spread in curve.spreads for value in spread.values(metric)]
    if not any(values):
        return ""
    ticks = round_ticks(max(*values, limit or 0))
    ranks = [int(spread.setting["ranks"]) for spread in curves[0].spreads]
    span = math.log(ranks[-1] / ranks[0])
    places = [LEFT + (RIGHT - LEFT) * (math.log(count / ranks[0]) / span if span else 0.5) for count in ranks]

    def height(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / ticks[-1], 1)

    parts = [f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 4}" text-anchor="middle">ranks</text>']
    for tick in ticks:
        parts.append(f'<path class="grid" d="M{LEFT} {height(tick)}H{RIGHT}"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{height(tick) + 4}" text-anchor="end">{tick:.3g}</text>')
    labelled = -math.inf
    for count, x in zip(ranks, places, strict=True):
        if x - labelled >= LABEL_WIDTH:
            parts.append(f'<text x="{x:.1f}" y="{BOTTOM + 17}" text-anchor="middle">{count}</text>')
            labelled = x
    if limit:
        parts.append(f'<path class="limit" d="M{LEFT} {height(limit)}H{RIGHT}"/>')
    for number, curve in enumerate(curves):
        line, pen = "", "M"
        for spread, x in zip(curve.spreads, places, strict=True):
            if (mean := spread.mean(metric)) is None:
                pen = "M"
                continue
            line, pen = f"{line}{pen}{x:.1f} {height(mean)}", "L"
            seeds, colour = spread.values(metric), f"c{number % COLOURS}"
            tip = escape(f"{curve.label} ranks={spread.setting['ranks']}: {mean:.4g}")
            parts.append(f'<path class="curve {colour}" d="M{x:.1f} {height(min(seeds))}V{height(max(seeds))}"/>')
            parts.append(
                f'<circle class="{colour}" cx="{x:.1f}" cy="{height(mean)}" r="4"><title>{tip}</title></circle>'
            )
        parts.append(f'<path {stroke(number)} d="{line}"/>')
    drawing = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
    return f"<figure><figcaption>{escape(title)}</figcaption>{drawing}</figure>"
