"""A lesson: what each rank of one run did, with the call sites and the work between the calls.

After its header, a rank's file has two kinds of line. Times are in nanoseconds, and traffic in bytes.

    = SITE DESCRIPTION                       in the file of the first rank that came there
    @ WORK TRAFFIC SLEEP SITE ACTION...      the first three come before the action
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from emutools.errors import InputError
from emutools.scale.actions import COMM, CONSTRUCTORS, NEW_COMM, Call

Indices = NDArray[np.int64]
Amounts = NDArray[np.float64]
WORK, TRAFFIC, SLEEP = range(3)


class Mismatch(Exception):
    """The runs that could be made do not show what the large one would do. The message says where, and why."""


@dataclass
class Stream:
    """The actions of one rank. Most repeat, so each is kept once."""

    calls: list[Call]
    order: Indices  # into `calls`
    before: Amounts  # a row for each action: WORK, TRAFFIC and SLEEP

    def spread(self, values: Sequence[float]) -> Amounts:
        """From a value for each call to one for each action."""
        return np.array(values, float)[self.order]

    @cached_property
    def sites(self) -> Indices:
        return np.array([call.site for call in self.calls], np.int64)[self.order]

    @cached_property
    def sizes(self) -> Amounts:
        return self.spread([call.size() for call in self.calls])

    @cached_property
    def visits(self) -> dict[int, Indices]:
        """The actions at each site."""
        return groups_of(self.sites)


def groups_of(keys: Indices) -> dict[int, Indices]:
    ordered = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[ordered], return_index=True)
    return dict(zip(distinct.tolist(), np.split(ordered, starts[1:]), strict=False))


def whole_comms(streams: Sequence[Stream]) -> set[str]:
    """The numbers that only ever stand for all the ranks, in their order."""
    made = {call[1:] for stream in streams for call in stream.calls if call.verb in CONSTRUCTORS}
    parents = defaultdict(set)
    for call in (Call(0, *each) for each in made):
        is_copy = call.verb in ("comm_dup", "comm_idup", "cart_create")
        parents[call.field(NEW_COMM)].add(call.field(COMM) if is_copy else None)
    whole = {"0"}
    while more := {new for new, its in parents.items() if new and new not in whole and its <= whole | {new}}:
        whole |= more
    return whole - {"none"} if "none" not in whole else {"0"}


@dataclass
class Lesson:
    folder: Path
    ranks: int
    descriptions: dict[int, str] = field(default_factory=dict)
    verbs: dict[int, str] = field(default_factory=dict)

    def read(self, rank: int) -> Stream:
        path = self.folder / f"rank-{rank}.txt"
        lines = path.read_text(errors="replace").split("\n") if path.exists() else []
        if len(lines) < 2 or not lines[-2].endswith("end"):
            raise InputError(
                f"{path} is missing or cut short. Every rank must reach MPI_Finalize; if it does, delete "
                f"{self.folder.parents[1]} to make that run again."
            )
        numbers: dict[str, int] = {}
        order: list[int] = []
        times: list[str] = []
        for line in lines:
            if line[:1] == "@":
                _, work, traffic, sleep, action = line.split(" ", 4)
                order.append(numbers.setdefault(action, len(numbers)))
                times += (work, traffic, sleep)
            elif line[:1] == "=":
                _, site, self.descriptions[int(line.split()[1])] = line.split(" ", 2)
        calls = []
        for action in numbers:
            site, verb, *fields = action.split()
            is_cancelled = verb.startswith("#")
            calls.append(Call(int(site), "sleep", ("0",)) if is_cancelled else Call(int(site), verb, tuple(fields)))
            self.verbs.setdefault(int(site), calls[-1].verb)
        return Stream(calls, np.array(order, np.int64), np.array(list(map(int, times)), np.float64).reshape(-1, 3))

    def each_stream(self) -> Iterator[Stream]:
        """A root often makes a collective call at another place than the other ranks. All get its site here."""
        first = np.zeros(0, np.int64)
        for rank in range(self.ranks):
            stream = self.read(rank)
            together = np.flatnonzero(
                stream.spread([bool(c.collective) and c.field(COMM) == "0" for c in stream.calls])
            )
            if rank == 0:
                first = stream.sites[together]
            elif len(first) == len(together) and (differs := first != stream.sites[together]).any():
                moved: dict[Call, int] = {}
                for at, site in zip(together[differs].tolist(), first[differs].tolist(), strict=True):
                    call = stream.calls[stream.order[at]]._replace(site=site)
                    stream.order[at] = len(stream.calls) + moved.setdefault(call, len(moved))
                stream = Stream([*stream.calls, *moved], stream.order, stream.before)
            yield stream

    @cached_property
    def streams(self) -> list[Stream]:
        return list(self.each_stream())

    @cached_property
    def counts(self) -> dict[int, int]:
        """For each site, the most calls that a rank makes there. The sites are in the order of their first calls."""
        counts: dict[int, int] = {}
        for stream in self.streams:
            for site, actions in sorted(stream.visits.items(), key=lambda visit: visit[1][0]):
                counts[site] = max(counts.get(site, 0), len(actions))
        return counts

    def work_of_rank(self) -> float:
        """Of a usual one, in seconds."""
        return 1e-9 * float(np.median([stream.before[:, WORK].sum() for stream in self.streams]))

    def describe(self, site: int) -> str:
        return f"MPI_{self.verbs[site].capitalize()} in {self.descriptions.get(site, 'unknown code')}"
