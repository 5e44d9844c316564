"""Draws the metrics against the ranks, and ranks the settings by their time. Bars span the seeds."""

import io
import math
import statistics
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from emutools.output import one_line
from emutools.sweep.axes import describe, varying_columns
from emutools.sweep.judging import Judge
from emutools.sweep.metrics import METRICS, Spread

TITLES = ("simulated time (s)", "speedup", "efficiency", "Karp-Flatt metric")
MOST_CURVES = 20
MOST_RANKED = 40


def label(spread: Spread, columns: Sequence[str]) -> str:
    """A dollar sign would start a formula."""
    return textwrap.fill(one_line(describe(spread.setting, columns)), 70).replace("$", r"\$")


def means_and_bars(spreads: Sequence[Spread], metric: str) -> tuple[list[float], list[list[float]]]:
    """A point without a value leaves a gap."""
    samples = [spread.values(metric) or [math.nan] for spread in spreads]
    means = [statistics.mean(values) for values in samples]
    pairs = list(zip(means, samples, strict=True))
    return means, [[mean - min(values) for mean, values in pairs], [max(values) - mean for mean, values in pairs]]


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90, bbox_inches="tight")
    return image.getvalue()


def draw_metric(axes: Any, metric: str, curves: Sequence[Sequence[Spread]]) -> list[Any]:
    ranks = [int(spread.setting["ranks"]) for spread in curves[0]]
    lines = []
    for number, curve in enumerate(curves):
        means, bars = means_and_bars(curve, metric)
        style = "o-" if number < 10 else "s--"
        lines += axes.plot(ranks, means, style, color=f"C{number % 10}", markersize=3.5)
        if any(bar > 0 for bar in bars[1]):
            axes.errorbar(ranks, means, bars, fmt="none", color=f"C{number % 10}", capsize=2)
    values = [value for curve in curves for spread in curve for value in spread.values(metric)]
    axes.set_xscale("log", base=2)
    axes.set(xlim=(ranks[0] / 1.2, ranks[-1] * 1.2), xlabel="ranks")
    if len(ranks) <= 8:
        axes.set_xticks(ranks)
    axes.xaxis.set_major_formatter("{x:.0f}")
    axes.grid(alpha=0.3)
    if not values:
        axes.text(0.5, 0.5, "no values", ha="center", transform=axes.transAxes)
    elif metric in ("simulated_seconds", "speedup") and min(values) > 0 and max(values) > 100 * min(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
    elif min(values) >= 0:
        axes.set_ylim(0, 1.08 * max(values) or 1)
    if metric == "speedup" and values:
        limits = axes.get_ylim()
        ideal = [ranks[0] * (ranks[-1] / ranks[0]) ** (step / 100) for step in range(101)]
        axes.plot(ideal, ideal, ":", color="grey")
        axes.set_ylim(limits)
    return lines


def panels(judge: Judge) -> dict[str, str]:
    if not judge.is_weak:
        return dict(zip(METRICS, TITLES, strict=True))
    return {METRICS[0]: TITLES[0], "weak_efficiency": "weak efficiency", "nodes": "nodes", "node_hours": "node-hours"}


def scaling_plot(spreads: Sequence[Spread], others: Sequence[str], judge: Judge) -> bytes:
    curves: dict[str, list[Spread]] = {}
    for spread in spreads:
        curves.setdefault(label(spread, others), []).append(spread)
    shown = list(curves)[:MOST_CURVES]
    figure = Figure(figsize=(9, 6), layout="constrained")
    for axes, (metric, title) in zip(figure.subplots(2, 2).flat, panels(judge).items(), strict=True):
        lines = draw_metric(axes, metric, [curves[name] for name in shown])
        axes.set_ylabel(title + (" (dotted: ideal)" if metric == "speedup" else ""))
    if others:
        note = f"the first {len(shown)} of {len(curves)}" if len(shown) < len(curves) else None
        figure.legend(lines, shown, title=note, loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False)
    return png(figure)


def times_plot(spreads: Sequence[Spread], columns: Sequence[str]) -> bytes:
    timed = [spread for spread in spreads if spread.values("simulated_seconds")]
    shown = sorted(timed, key=lambda spread: statistics.mean(spread.values("simulated_seconds")))[:MOST_RANKED]
    labels = [label(spread, columns) for spread in shown]
    figure = Figure(figsize=(6, 1 + 0.25 * len(shown) * (1 + max(text.count("\n") for text in labels))))
    axes = figure.subplots()
    means, bars = means_and_bars(shown, "simulated_seconds")
    axes.barh(range(len(shown)), means, xerr=bars)
    axes.set_yticks(range(len(shown)), labels)
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel=TITLES[0], title=f"the fastest {len(shown)} of {len(spreads)}")
    return png(figure)


def draw(spreads: Sequence[Spread], judge: Judge) -> dict[str, bytes]:
    if not any(spread.values("simulated_seconds") for spread in spreads):
        return {}
    varying = varying_columns([spread.setting for spread in spreads])
    # Letters that the font lacks are drawn as boxes, which needs no warning.
    with matplotlib.rc_context({"text.usetex": False}), warnings.catch_warnings(action="ignore"):
        plots = {"times.png": times_plot(spreads, varying or ["ranks"])}
        if "ranks" in varying:
            plots["scaling.png"] = scaling_plot(spreads, [column for column in varying if column != "ranks"], judge)
    return plots
