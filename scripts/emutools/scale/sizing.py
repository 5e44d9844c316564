"""Chooses the numbers of ranks to learn from, by what the program accepts and what this machine can hold."""

import re
import resource
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from emutools.scale.runs import Failure, Run, Runs
from emutools.sweep.plan import Plan

# Many programs take only cubes, squares or powers of two.
PROBES = (1, 8, 4, 2, 16, 9, 6, 3)
FEW = (27, 32, 25, 16, 8, 4)  # 27 is the least grid with a rank that has neighbours all round
MIDDLE = (8, 9, 16, 25, 27, 32, 36, 49, 64, 100, 125, 128)
USUAL_MIDDLE = 64
LEAST_STEP = 1.3
LONGEST_USUAL_MIDDLE = 200  # seconds


def usable_memory() -> float:
    available = re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return 0.7 * min(1024 * int(available[1]) if available else float("inf"), limit if limit > 0 else float("inf"))


@dataclass(frozen=True)
class Cost:
    """Of emulating one more rank."""

    seconds: float
    memory: float

    @classmethod
    def between(cls, one: Run, other: Run, ranks: int) -> "Cost":
        gains = (other.summary[key] - one.summary[key] for key in ("cpu_seconds", "peak_memory_bytes"))
        return cls(*(max(0, gain / ranks) for gain in gains))

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.memory + other.memory)

    def fits(self, ranks: float) -> bool:
        return ranks * self.memory <= usable_memory()


def first_accepted(runs: Runs, plan: Plan, sizes: Iterable[int], seconds_each: float = 0) -> Run:
    failures = []
    for ranks in sizes:
        try:
            return runs.run(plan, ranks, ranks * seconds_each)
        except Failure as failure:
            failures.append(failure)
            if failure.is_final:
                raise
    raise failures[0]


def few_sizes(cost: Cost) -> list[int]:
    return [ranks for ranks in FEW if cost.fits(LEAST_STEP * ranks)] or [FEW[-1]]


def middle_sizes(few: int, cost: Cost, target: int) -> list[int]:
    larger = [ranks for ranks in MIDDLE if LEAST_STEP * few <= ranks < target]
    sizes = [ranks for ranks in larger if cost.fits(ranks)] or larger[:1]
    is_quick = USUAL_MIDDLE * cost.seconds <= LONGEST_USUAL_MIDDLE
    return sorted(sizes, key=lambda ranks: not (is_quick and ranks == USUAL_MIDDLE))
