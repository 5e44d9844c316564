"""Keeps a timeline of any length in bounded memory, losing as little as it can. Times are in nanoseconds.

States are exact while they fit the budget. Beyond it, time is cut into cells of one width, the `resolution`, and the
states of a rank that start in the same cell and are shorter than it become one block, which knows how much of it went
to each category. A longer state stays exact, and no block overlaps it, since it reaches past the end of its cell.
The width doubles until everything fits; cells nest, so blocks merge again as if the width had been known all along.

Messages cannot be merged, so they are sampled by a hash of their id, which keeps or drops both ends together.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]
CATEGORIES = ("compute", "kernel", "mpi")
STATE = np.dtype(
    [("rank", "i4"), ("start", "i8"), ("end", "i8"), ("name", "i4"), ("count", "i4"), ("spent", "f4", len(CATEGORIES))]
)
MESSAGE_END = np.dtype([("hash", "u8"), ("rank", "i4"), ("time", "i8"), ("bytes", "i8"), ("is_arrival", "?")])


class States:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.parts: list[Table] = [np.empty(0, STATE)]
        self.held = 0
        self.seen = 0
        self.resolution = 0

    def add(self, states: Table) -> None:
        self.parts.append(states)
        self.held += len(states)
        self.seen += len(states)
        if self.held > self.budget * 3 // 2:
            self.fitted()

    def block_starts(self, states: Table) -> Table:
        is_short = (states["end"] - states["start"] < self.resolution) | (states["count"] > 1)
        cell = states["start"] // self.resolution
        joins = is_short[1:] & is_short[:-1] & (cell[1:] == cell[:-1]) & (states["rank"][1:] == states["rank"][:-1])
        return np.flatnonzero(np.concatenate(([True], ~joins)))

    def fitted(self) -> Table:
        """By rank and then by time. Within the budget, unless there are more ranks than that."""
        states = np.concatenate(self.parts)
        self.parts = []
        states = states.take(np.lexsort((states["end"], states["start"], states["rank"])))
        if self.resolution or len(states) > self.budget:
            self.resolution = max(self.resolution, 1)
            last = int(states["end"].max())
            while len(starts := self.block_starts(states)) > self.budget and self.resolution <= last:
                self.resolution *= 2
            blocks = states.take(starts)
            blocks["end"] = np.maximum.reduceat(states["end"], starts)
            blocks["count"] = np.add.reduceat(states["count"], starts)
            blocks["spent"] = np.add.reduceat(states["spent"], starts)
            states = blocks
        self.parts, self.held = [states], len(states)
        self.budget = max(self.budget, self.held)
        return self.parts[0]


def scrambled(ids: Table) -> Table:
    """One to one, and blind to patterns: every eighth message might well be the same rank's."""
    for _ in range(2):
        ids = ids * np.uint64(0x9E3779B97F4A7C15)
        ids ^= ids >> np.uint64(32)
    return ids


class Messages:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.parts: list[Table] = [np.empty(0, MESSAGE_END)]
        self.held = 0
        self.one_in = 1

    def sample(self, ends: Table) -> Table:
        return ends.compress(ends["hash"] % np.uint64(self.one_in) == 0)

    def add(self, ends: Table) -> None:
        self.parts.append(self.sample(ends))
        self.held += len(self.parts[-1])
        while self.held > 2 * self.budget and self.one_in < 1 << 40:
            self.one_in *= 2
            self.parts = [self.sample(np.concatenate(self.parts))]
            self.held = len(self.parts[0])

    def pairs(self) -> tuple[Table, Table]:
        """Departures in order of time, and their arrivals. A message with one end outside the trace is left out."""
        ends = np.concatenate(self.parts)
        departures, arrivals = ends[~ends["is_arrival"]], ends[ends["is_arrival"]]
        _, sent, received = np.intersect1d(departures["hash"], arrivals["hash"], return_indices=True)
        order = np.argsort(departures["time"][sent], kind="stable")
        return departures[sent[order]], arrivals[received[order]]
