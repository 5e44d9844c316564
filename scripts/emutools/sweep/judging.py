"""How a sweep judges its points: by which figure, for which kind of scaling, and what they cost."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from emutools.errors import InputError
from emutools.output import NUMBER
from emutools.sweep.figures import Figure, MissingFigure
from emutools.sweep.point import Result

SECONDS_IN_AN_HOUR = 3600
ENERGY_COLUMNS = ("energy_joules", "gflops_per_watt")  # tables have them only where some point does


@dataclass(frozen=True)
class Reading:
    """What one finished point gives, whatever the others do."""

    metrics: Mapping[str, float] = field(default_factory=dict)
    why_no_figure: str = ""


@dataclass(frozen=True)
class Judge:
    figure: Figure
    is_weak: bool
    least_efficiency: float | None

    @property
    def efficiency_column(self) -> str:
        return "weak_efficiency" if self.is_weak else "strong_efficiency"

    @property
    def columns(self) -> tuple[str, ...]:
        return "figure", self.efficiency_column, "nodes", "node_hours", "figure_node_hours"

    def read(self, result: Result) -> Reading:
        if result.seconds is None:
            return Reading()
        metrics: dict[str, float] = {}
        if nodes := result.summary.get("hosts"):
            metrics |= {"nodes": nodes, "node_hours": nodes * result.seconds / SECONDS_IN_AN_HOUR}
        if "energy_joules" in result.summary:
            metrics["energy_joules"] = result.summary["energy_joules"]
            if rates := result.summary["energy"].get("gflops_per_watt"):
                metrics["gflops_per_watt"] = max(rates)
        try:
            metrics["figure"] = self.figure.of(result)
        except MissingFigure as missing:
            return Reading(metrics, str(missing))
        if nodes and self.figure.is_time:
            metrics["figure_node_hours"] = nodes * metrics["figure"] / SECONDS_IN_AN_HOUR
        return Reading(metrics)

    def efficiency(self, figure: float, ranks: int, base_figure: float, base_ranks: int) -> float:
        # A rate counts the work of all ranks, so it should grow with them whether or not the problem does.
        if self.figure.is_rate:
            return figure / base_figure * base_ranks / ranks
        # Energy is summed over the hosts, so at best it stays the same for the same work.
        if self.figure.is_energy:
            return base_figure / figure * (ranks / base_ranks if self.is_weak else 1)
        return base_figure / figure * (1 if self.is_weak else base_ranks / ranks)


def read_efficiency(text: str) -> float:
    found = re.fullmatch(rf"\s*({NUMBER})\s*(%?)\s*", text)
    if not found or not 0 < (share := float(found[1]) / (100 if found[2] else 1)) <= 1:
        raise InputError(f"--min-efficiency: cannot use {text!r}. Write a share above 0 and up to 1, as in 0.7 or 70%.")
    return share
