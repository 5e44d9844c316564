"""Draws the samples, what the platform predicts for them, and the ratio of the two."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from emutools.fit.cluster import Cluster
from emutools.fit.kernels import Kernel
from emutools.fit.links import CURVES, Link
from emutools.fit.measurements import KernelCalls, Measurements, Timings
from emutools.fit.segments import Array

TITLES = {"pingpong": "round trip", "send": "send", "isend": "isend", "recv": "late receive"}
KERNELS_ACROSS = 5


def draw_dots(axes: Any, x: Array, y: Array, color: str = "tab:blue", scale: float = 1) -> None:
    size = scale * np.clip(150 / np.sqrt(len(x)), 2.5, 7)
    axes.loglog(x, y, ".", color=color, markersize=size, markeredgewidth=0, alpha=0.6)


def draw_ratios(axes: Any, x: Array, ratios: Array, label: str) -> None:
    """Ratios beyond the axis are drawn at its edge."""
    draw_dots(axes, x, np.clip(ratios, 0.26, 3.85))
    axes.axhline(1, color="tab:red", linewidth=1)
    axes.set(xlabel=label, ylim=(0.25, 4), xlim=(x.min() / 2, x.max() * 2))
    axes.set_yticks([0.25, 0.5, 1, 2, 4], ["1/4", "1/2", "1", "2", "4"])


def png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.minorticks_off()
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return image.getvalue()


def link_plot(name: str, link: Link, timings: Mapping[str, Timings]) -> bytes:
    operations = [operation for operation in CURVES if operation in timings]
    figure = Figure(figsize=(max(3.6 * len(operations), 8), 6))
    figure.subplots_adjust(left=0.08, right=0.98, top=0.88, hspace=0.08, wspace=0.25)
    figure.suptitle(f"{name} messages: samples (blue), fit (red), breaks (grey), thresholds (dashed)")
    grid = figure.subplots(2, len(operations), sharex="col", squeeze=False, height_ratios=[2, 1])
    for operation, (top, bottom) in zip(operations, grid.T, strict=True):
        sizes, durations = timings[operation].sizes, timings[operation].durations
        line = np.geomspace(1, max(sizes.max(), 2), 1500)
        draw_dots(top, np.maximum(sizes, 1), durations)
        top.loglog(line, link.predict(operation, line), color="tab:red", linewidth=1)
        top.set_title(TITLES[operation])
        ratios = durations / np.maximum(link.predict(operation, sizes), 1e-12)
        draw_ratios(bottom, np.maximum(sizes, 1), ratios, "bytes")
        for start in link.transfer.starts[1:]:
            threshold = start in (link.asynchronous_below, link.detached_below)
            top.axvline(
                start, linewidth=0.7, zorder=0, color="k" if threshold else "0.8", ls="--" if threshold else "-"
            )
    grid[0, 0].set_ylabel("seconds")
    grid[1, 0].set_ylabel("measured / fitted")
    return png(figure)


def kernels_plot(kernels: Mapping[str, Kernel], calls: Mapping[str, KernelCalls]) -> bytes:
    across = min(len(kernels), KERNELS_ACROSS)
    down = -(-len(kernels) // across)
    figure = Figure(figsize=(max(3.6 * across, 8), 5.5 * down))
    figure.subplots_adjust(left=0.08, right=0.98, top=1 - 0.13 / down, bottom=0.1 / down, hspace=0.45, wspace=0.25)
    figure.suptitle("kernels: samples (blue) and their fitted costs (red)", y=1 - 0.02 / down)
    grid = figure.add_gridspec(2 * down, across, height_ratios=[2, 1] * down)
    for number, (name, kernel) in enumerate(kernels.items()):
        row, column = divmod(number, across)
        top, bottom = figure.add_subplot(grid[2 * row, column]), figure.add_subplot(grid[2 * row + 1, column])
        volumes, costs = calls[name].shapes.prod(axis=1), kernel.predict(calls[name].places, calls[name].shapes)
        draw_dots(top, volumes, calls[name].durations)
        draw_dots(top, volumes, costs, "tab:red", 0.6)
        top.set_title(name, parse_math=False)
        draw_ratios(bottom, volumes, calls[name].durations / costs, "m × n × k")
        top.set_xlim(bottom.get_xlim())
        if column == 0:
            top.set_ylabel("seconds")
            bottom.set_ylabel("measured / fitted")
    return png(figure)


def draw_plots(cluster: Cluster, measurements: Measurements) -> dict[str, bytes]:
    plots = {name: link_plot(name, link, measurements.messages[name]) for name, link in cluster.links.items()}
    if cluster.kernels:
        plots["kernels"] = kernels_plot(cluster.kernels, measurements.kernels)
    return plots
