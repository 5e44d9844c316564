"""The errors of a platform on timings that did not calibrate it."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from emutools.output import toml_string

LEAST_ERROR = 1e-4  # a platform holds only positive numbers
PANELS_ACROSS = 5


@dataclass(frozen=True)
class Comparison:
    label: str  # the kind of run
    ranks: int
    ranks_per_host: int
    largest_message: int
    predicted: float
    measured: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


def percentile(comparisons: Sequence[Comparison], percent: int) -> float:
    return float(np.percentile([abs(each.error) for each in comparisons], percent))


def errors_table(workload: str, comparisons: Sequence[Comparison]) -> str:
    def ends(values: list[int]) -> list[int]:
        return [min(values), max(values)]

    lines = ["", "[[errors]]", f"workload = {toml_string(workload)}", f"runs = {len(comparisons)}"]
    for key, percent in (("median", 50), ("ninetieth", 90)):
        lines.append(f"{key} = {max(percentile(comparisons, percent), LEAST_ERROR):.4f}")
    lines.append(f"ranks = {ends([each.ranks for each in comparisons])}")
    lines.append(f"ranks_per_host = {ends([each.ranks_per_host for each in comparisons])}")
    # Each run also sends the empty messages of its barriers.
    lines.append(f"message_bytes = [0, {max(each.largest_message for each in comparisons)}]")
    return "\n".join(lines) + "\n"


def draw(panels: Mapping[str, Sequence[Comparison]]) -> bytes:
    from matplotlib.figure import Figure  # it takes a second to load

    across = min(len(panels), PANELS_ACROSS)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(max(3 * across, 5), max(3 * down, 5)), layout="constrained")
    for place, (title, comparisons) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, place)
        times = [time for each in comparisons for time in (each.measured, each.predicted) if time > 0]
        ends = np.array([min(times) / 2, max(times) * 2])
        axes.fill_between(ends, 0.8 * ends, 1.2 * ends, color="0.8", linewidth=0)
        for label in dict.fromkeys(each.label for each in comparisons):
            points = [(each.measured, each.predicted) for each in comparisons if each.label == label]
            axes.loglog(*zip(*points, strict=True), ".", markersize=4, markeredgewidth=0, label=label)
        axes.set(xlim=ends, ylim=ends)
        axes.set_title(f"{title}: {percentile(comparisons, 50):.0%}", fontsize=8)
        axes.tick_params(labelsize=7)
        axes.minorticks_off()
        axes.legend(fontsize=6, loc="upper left", frameon=False, markerscale=2, handletextpad=0)
    figure.supxlabel("measured (s); the band is within 20%")
    figure.supylabel("predicted (s)")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return image.getvalue()
