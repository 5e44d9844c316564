"""Cuts a script into steps, and chooses those that stand for the others when playing all would take too long.

A step ends with a collective that no rank leaves before all have come, at a time when no message is under way.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import variance

import numpy as np
from numpy.typing import NDArray

from emutools.scale import actions
from emutools.scale.actions import COMM, DESTINATION, SOURCE, Call
from emutools.scale.lesson import SLEEP, WORK, Amounts, Indices, Stream, whole_comms
from emutools.scale.script import Script

MEETINGS = ("barrier", "allreduce", "allgather", "alltoall")
FEWEST_PLAYED = 2  # of each kind, or there would be no spread
SHORT_SECONDS = 1e-4  # less work than this does not tell steps apart


def has_peer(call: Call, role: str) -> bool:
    return call.field(role) not in (None, "none") and call.verb not in ("probe", "iprobe")


def messages_in(call: Call, ranks: int) -> float:
    """Roughly, from one rank."""
    if not call.collective:
        return has_peer(call, DESTINATION)
    if call.collective.startswith(("alltoall", "allgather")) and call.size() > 256 and "neighbor" not in call.verb:
        return ranks
    return math.log2(ranks) if call.collective.startswith("all") or call.collective == "barrier" else 1


def sums_until(part: Stream, values: Sequence[float], ends: Indices) -> Amounts:
    return np.cumsum(part.spread(values))[ends]


def find_ends(script: Script) -> list[Indices]:
    """For each part, the last action of each step."""
    whole, players = whole_comms(script.parts), script.players()
    ends = [
        np.flatnonzero(part.spread([call.verb in MEETINGS and call.field(COMM) in whole for call in part.calls]))
        for part in script.parts
    ]
    is_calm = np.ones(len(ends[0]), bool)
    if any(len(each) != len(is_calm) for each in ends):
        ends, is_calm = [each[:0] for each in ends], is_calm[:0]
    under_way = np.zeros(len(is_calm))
    for part, its_ends, count in zip(script.parts, ends, players, strict=True):
        requests = [
            -len(call.fields) if call.verb in actions.COMPLETIONS else actions.starts_request(call.verb)
            for call in part.calls
        ]
        is_calm &= sums_until(part, requests, its_ends) == 0
        balance = [has_peer(call, DESTINATION) - has_peer(call, SOURCE) for call in part.calls]
        under_way += count * sums_until(part, balance, its_ends)
    is_calm &= under_way == 0
    return [np.append(each[is_calm], len(part.order) - 1) for part, each in zip(script.parts, ends, strict=True)]


@dataclass
class Steps:
    ends: list[Indices]
    work: Amounts  # of the busiest rank in each, in seconds
    messages: Amounts
    kinds: list[list[int]]  # of steps that make the same calls, with like sizes and like work; by ascending work

    @classmethod
    def of(cls, script: Script, speed: float) -> "Steps":
        ends = find_ends(script)
        count = len(ends[0])
        work, messages, sizes, is_unique = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count, bool)
        shapes = [0] * count
        for part, its_ends, players in zip(script.parts, ends, script.players(), strict=True):
            starts = np.append(0, its_ends[:-1] + 1)
            busy = part.before[:, WORK] / speed + part.before[:, SLEEP]
            work = np.maximum(work, 1e-9 * np.add.reduceat(busy, starts))
            sent = part.spread([messages_in(call, len(script.cast)) for call in part.calls])
            messages += players * np.add.reduceat(sent, starts)
            sizes = np.maximum(sizes, np.add.reduceat(part.sizes, starts))
            lasting = [
                call.verb in actions.CONSTRUCTORS or call.verb.endswith(("_init", "free")) for call in part.calls
            ]
            is_unique |= np.add.reduceat(part.spread(lasting), starts) > 0
            for step, sites in enumerate(np.split(part.sites, starts[1:])):
                shapes[step] = hash((shapes[step], np.sort(sites).tobytes()))
        is_unique[[0, -1]] = True
        kinds = defaultdict(list)
        for step in np.argsort(work, kind="stable").tolist():
            scales = round(math.log2(work[step] + SHORT_SECONDS)), round(4 * math.log2(sizes[step] + 1))
            kinds[step if is_unique[step] else (shapes[step], scales)].append(step)
        return cls(ends, work, messages, list(kinds.values()))


@dataclass
class Sample:
    """Each kind of step is divided by work into groups, and the middle one of each group is played."""

    steps: Steps
    groups: list[list[Indices]]  # by kind

    @classmethod
    def within(cls, steps: Steps, most_messages: float) -> "Sample":
        share = min(1.0, most_messages / max(steps.messages.sum(), 1))
        counts = [min(len(kind), max(FEWEST_PLAYED, int(share * len(kind)))) for kind in steps.kinds]
        return cls(steps, [np.array_split(kind, count) for kind, count in zip(steps.kinds, counts, strict=True)])

    @property
    def played(self) -> list[int]:
        return sorted(int(group[len(group) // 2]) for kind in self.groups for group in kind)

    def actions_played(self) -> list[NDArray[np.bool_]]:
        is_played = np.zeros(len(self.steps.work), bool)
        is_played[self.played] = True
        return [np.repeat(is_played, np.diff(ends, prepend=-1)) for ends in self.steps.ends]

    def all_durations(self, laps: Sequence[float]) -> tuple[Amounts, float]:
        """The seconds of every step, and the standard error of their sum. `laps` are when the played ones ended."""
        # What a step takes beyond its work. The groups are narrow, so that is the same for all of a group.
        beyond = np.zeros(len(self.steps.work))
        beyond[self.played] = np.diff(laps, prepend=0) - self.steps.work[self.played]
        squares = 0.0
        for kind in self.groups:
            middles = [int(group[len(group) // 2]) for group in kind]
            scatter = variance(beyond[middles].tolist()) if len(kind) > 1 else 0
            for group, middle in zip(kind, middles, strict=True):
                beyond[group] = beyond[middle]
                squares += scatter * len(group) * (len(group) - 1)
        return self.steps.work + beyond, math.sqrt(squares)
