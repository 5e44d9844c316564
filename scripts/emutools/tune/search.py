"""Which candidates there are, and in which order to try them.

The full product of the choices runs into thousands. So the search varies one group of settings at a time around the
best candidate so far, and goes round until no group gains. BCAST and DEPTH form one group, since look-ahead decides
whether a broadcast overlaps with the update.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from emutools.errors import InputError
from emutools.inputs import refuse_newer
from emutools.tables import read_table
from emutools.tune.hpl_input import MOST_CANDIDATES, RANGES, SEARCHED, Candidate, whole_number
from emutools.tune.ranking import FORMAT as RANKING_FORMAT

STAGES = {
    "grids": ("grid",),
    "block sizes": ("nb",),
    "broadcasts and depths": ("bcast", "depth"),
    "swaps": ("swap",),
    "orders": ("size",),
}
# Where the search starts, if these are among the choices.
USUAL = {"bcast": 1, "depth": 1, "swap": 1}
# Up to this many, stages would save little.
SMALL_PRODUCT = 24
FEWEST_GRIDS, MOST_GRIDS = 3, 6

Point = Mapping[str, Any]
# Takes a stage's name and its candidates, and gives their Gflop/s, or that per watt. One that failed has 0.
Judge = Callable[[str, Sequence[Candidate]], Mapping[Candidate, float]]


@dataclass(frozen=True)
class Machine:
    nodes: int
    ranks_per_node: int
    memory_per_node: float

    @property
    def ranks(self) -> int:
        return self.nodes * self.ranks_per_node

    def fill(self, candidate: Candidate) -> float:
        """The share of a node's memory that the candidate takes, at most."""
        return min(self.ranks_per_node, candidate.ranks) * candidate.bytes_per_rank / self.memory_per_node

    def holds(self, candidate: Candidate) -> bool:
        return candidate.ranks <= self.ranks and self.fill(candidate) <= 1


def default_grids(ranks: int) -> list[tuple[int, int]]:
    """From four times as tall as wide to sixteen times as wide as tall. Ranks stay idle only for want of such grids."""
    sides = range(1, math.isqrt(4 * ranks) + 1)
    grids = [(p, ranks // p) for p in sides if p <= 4 * (ranks // p) and ranks // p <= 16 * p]
    grids.sort(key=lambda grid: (-grid[0] * grid[1], abs(math.log(grid[1] / grid[0] / 1.5))))
    exact = sum(p * q == ranks for p, q in grids)
    return grids[: min(MOST_GRIDS, max(FEWEST_GRIDS, exact))]


@dataclass(frozen=True)
class Space:
    base: Candidate
    machine: Machine
    # By the names in STAGES. A size is an order if it is an int, and else the share of the memory to fill.
    choices: Mapping[str, Sequence[Any]]

    def candidate(self, point: Point) -> Candidate | None:
        """None if it does not fit."""
        p, q = point["grid"]
        shape = replace(self.base, p=p, q=q, **{key: point[key] for key in ("nb", "bcast", "depth", "swap")})
        size = point["size"]
        order = size if isinstance(size, int) else self.largest_order(shape, size)
        candidate = replace(shape, n=order)
        return candidate if order > 0 and self.machine.holds(candidate) else None

    def largest_order(self, shape: Candidate, fill: float) -> int:
        fits, too_many = 0, RANGES["n"][1] // shape.nb + 1
        while too_many - fits > 1:
            blocks = (fits + too_many) // 2
            if self.machine.fill(replace(shape, n=blocks * shape.nb)) <= fill:
                fits = blocks
            else:
                too_many = blocks
        return fits * shape.nb

    def around(self, point: Point, axes: Iterable[str]) -> dict[Candidate, Point]:
        names = list(axes)
        variations = itertools.product(*(self.choices[name] for name in names))
        points = ({**point, **dict(zip(names, values, strict=True))} for values in variations)
        return {candidate: point for point in points if (candidate := self.candidate(point))}

    def start(self) -> Point:
        point = {name: USUAL[name] if USUAL.get(name) in values else values[0] for name, values in self.choices.items()}
        point["nb"] = sorted(self.choices["nb"])[len(self.choices["nb"]) // 2]
        for size in sorted(self.choices["size"], reverse=True):
            sized = point | {"size": size}
            if self.candidate(sized):
                return sized
            if others := self.around(sized, ("grid", "nb", "depth")):
                return next(iter(others.values()))
        raise InputError("no candidate fits in the memory. Raise --memory or --nodes, or lower --n or --nb.")


def search(space: Space, judge: Judge, exhaustive: bool) -> None:
    best = space.start()
    product = math.prod(map(len, space.choices.values()))
    if exhaustive and product > MOST_CANDIDATES:
        raise InputError(f"the choices make {product} candidates. Restrict them, or leave out --exhaustive.")
    if exhaustive or product <= SMALL_PRODUCT:
        judge("all candidates", list(space.around(best, space.choices)))
        return
    best_rate, settled = 0.0, 0
    for name, axes in itertools.cycle(STAGES.items()):
        points = space.around(best, axes)
        rates = judge(name, list(points))
        winner = max(points, key=rates.__getitem__)
        if rates[winner] > best_rate:
            best, best_rate, settled = points[winner], rates[winner], 0
        settled += 1
        if settled == len(STAGES):
            return


def read_candidates(path: Path, base: Candidate, machine: Machine) -> list[Candidate]:
    table = read_table(path, SEARCHED)
    if not table.rows:
        raise InputError(f"{path} lists no candidates. It needs the columns {', '.join(SEARCHED)}, and a row for each.")
    table.require(*SEARCHED)
    candidates = []
    for row in table.rows:
        if row.text("format"):  # a ranking.csv can serve as the list
            refuse_newer(f"{path}:{row.line}", row.count("format"), RANKING_FORMAT)
        counts = {key: row.count(key) for key in SEARCHED}
        try:
            values: dict[str, Any] = {key: whole_number(str(counts[key]), key, *RANGES[key]) for key in SEARCHED}
        except InputError as error:
            raise row.error(str(error)) from None
        candidate = replace(base, **values)
        if not machine.holds(candidate):
            raise row.error(
                f"{candidate} needs {candidate.ranks} of the {machine.ranks} ranks, and {machine.fill(candidate):.0%} "
                "of the memory. Remove it, or raise --nodes or --memory."
            )
        candidates.append(candidate)
    return list(dict.fromkeys(candidates))
