"""Predicts a whole run of HPL from three short stretches of it.

Once some steps are done, HPL is left with the same problem at a smaller order. So a run of that order, stopped early,
shows what steps cost there. Three such windows give a parabola, which is summed over all the steps. They lie at the
nodes of Gauss's rule, where that sum would be exact even if the cost were of the fifth degree.

The parabola is over the busiest rank's share of the matrix, not over the order: blocks are dealt out whole, so the cost
falls in stairs, and a window may see only one of them.

A window's first steps fill HPL's pipelines, which a whole run does only once. They stay out of the parabola, and what
they cost beyond it is added once. The back substitution is left out; its work is of a lower degree.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emutools.tune.hpl_input import Candidate

GAUSS_NODES = (0.5 + math.sqrt(0.15), 0.5, 0.5 - math.sqrt(0.15))
LONG_BROADCASTS = (4, 5)
# With fewer blocks on a rank's side, two windows could lie on one stair.
FEWEST_BLOCKS = 6


@dataclass(frozen=True)
class Window:
    run: Candidate
    warm_up: int
    measured: int

    @property
    def steps(self) -> int:
        return self.warm_up + self.measured


def window_steps(candidate: Candidate) -> tuple[int, int]:
    """How many steps to leave out, and how many to measure."""

    def whole_turns(least: int) -> int:
        return -(-least // candidate.q) * candidate.q

    # Look-ahead lets the grid's columns drift apart, until each has had its turn at a panel. Steps stay uneven.
    if candidate.depth > 0 and candidate.q > 1:
        return max(candidate.q, 8) + candidate.depth, whole_turns(24)
    # A long broadcast holds all the columns together; a ring does not.
    return 2, 12 if candidate.bcast in LONG_BROADCASTS else whole_turns(12)


def plan_windows(candidate: Candidate) -> list[Window]:
    """None at all if the run is so short that it is better emulated in full."""
    warm_up, measured = window_steps(candidate)
    length = len(GAUSS_NODES) * (warm_up + measured)
    if candidate.steps < max(2 * length, FEWEST_BLOCKS * min(candidate.p, candidate.q)):
        return []
    blocks = (round(node * candidate.steps + warm_up + measured / 2) for node in GAUSS_NODES)
    return [Window(replace(candidate, n=min(candidate.n, count * candidate.nb)), warm_up, measured) for count in blocks]


def powers_of_share(run: Candidate, first: int, end: int) -> "np.typing.NDArray[np.float64]":
    """For each of those updates: 1, x and x^2, where x^2 is the number of blocks that the busiest rank updates."""
    left = np.maximum(run.n / run.nb - 1 - np.arange(first, end), 0)
    rows, columns = (left // side + np.minimum(left % side, 1) for side in (run.p, run.q))
    return np.vander(np.sqrt(rows * columns), 3, increasing=True)


def integrate(candidate: Candidate, windows: Sequence[Window], times: Sequence[Sequence[float]]) -> float:
    """`times` has, for each window, when each of its steps began and when the last one ended; or the energy by then."""
    # The updates lag behind the panels by the depth, which HPL ignores on a single column.
    lag = candidate.depth if candidate.q > 1 else 0
    powers = [powers_of_share(w.run, w.warm_up - lag, w.steps - lag).sum(axis=0) for w in windows]
    durations = [at[w.steps] - at[w.warm_up] for w, at in zip(windows, times, strict=True)]
    parabola = np.linalg.solve(powers, durations)

    def steady_seconds(run: Candidate, updates: int) -> float:
        return float(np.maximum(powers_of_share(run, 0, updates) @ parabola, 0).sum())

    largest, at = windows[0], times[0]
    start_up = at[largest.warm_up] - at[0] - steady_seconds(largest.run, largest.warm_up - lag)
    return steady_seconds(candidate, candidate.steps) + start_up
