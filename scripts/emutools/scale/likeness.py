"""Compares lessons: the small problem with the real one, and few ranks with more."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from emutools.scale.actions import MESSAGE, Call
from emutools.scale.lesson import SLEEP, WORK, Amounts, Indices, Lesson, Mismatch, Stream

# Iterations until a solver converges, or until atoms must move, vary by so much with the data.
LIKE_COUNTS = 1.15
# The powers of the number of ranks that a size follows when one array, or one side of it, is divided among them.
POWERS = (-1, -2 / 3, -1 / 2, -1 / 3, 1 / 3, 1 / 2, 2 / 3, 1)
LIKE_SIZES = 1.25
SMALL_BYTES = 1024  # the time of a shorter message hardly depends on its size

# For each site, the power of each call there; or one for all of them.
Powers = Mapping[int, Amounts]

# Two measurements of the same work differ by less than this.
LIKE_WORK = 1.25
SHARE_THAT_MATTERS = 0.05  # of a rank's work
IDLE_SHARE = 0.1  # of the usual work before a call
SHORTEST_TIMED = 50e3  # in nanoseconds; below it, cold caches make bursts grow with the ranks


@dataclass(frozen=True)
class Growth:
    """How a rank's part changes with the number of ranks."""

    sizes: Powers
    work: frozenset[int]  # the sites before which it is in proportion to them


def times(count: int) -> str:
    return {0: "never", 1: "once"}.get(count, f"{count:,} times")


def first_unlike_count(one: Lesson, other: Lesson, tolerance: float) -> tuple[str, int, int] | None:
    """A call that is missing from one lesson explains more than one whose count differs."""
    sites = sorted(one.counts | other.counts, key=lambda site: site in one.counts and site in other.counts)
    for site in sites:
        here, there = one.counts.get(site, 0), other.counts.get(site, 0)
        if max(here, there) > tolerance * min(here, there):
            return (one if here else other).describe(site), here, there
    return None


def check_small_problem(small: Lesson, real: Lesson) -> None:
    if unlike := first_unlike_count(small, real, LIKE_COUNTS):
        call, in_small, in_real = unlike
        raise Mismatch(
            f"the small problem does not behave like the real one: on {real.ranks} ranks, {call} is called "
            f"{times(in_small)} in the small one and {times(in_real)} in the real one. Give both the same number of "
            "steps and iterations, or make the small problem larger."
        )


def usual_sizes(lesson: Lesson) -> dict[int, Amounts]:
    """For a site that sends, its longest message. For a collective, the mean block of each call in turn."""
    found: dict[int, list[Amounts]] = defaultdict(list)
    sends = set()
    for stream in lesson.streams:
        sends |= {call.site for call in stream.calls if MESSAGE in call.roles}
        for site, actions in stream.visits.items():
            found[site].append(stream.sizes[actions])
    sizes = {}
    for site, by_rank in found.items():
        if site in sends:
            sizes[site] = np.array([max(each.max() for each in by_rank)])
            continue
        rows = np.array([each for each in by_rank if len(each) == lesson.counts[site]])
        sizes[site] = rows.sum(0) / np.maximum((rows > 0).sum(0), 1)
    return sizes


def powers_of_ranks(few: Lesson, more: Lesson, strict: bool) -> Powers:
    """How sizes follow the number of ranks, as the blocks of a transposition do. Most do not."""
    step = more.ranks / few.ranks
    later = usual_sizes(more)
    powers = {}
    for site, before in usual_sizes(few).items():
        after = later.get(site, before)
        if len(after) != len(before):
            before, after = before.mean(keepdims=True), after.mean(keepdims=True)
        found = np.zeros(len(before))
        least_miss = np.minimum(np.abs(after - before), 0.02 * after + 1)  # sizes are rounded
        for power in POWERS:
            miss = np.abs(after - before * step**power)
            found[miss < least_miss] = power
            least_miss = np.minimum(miss, least_miss)
        longer, shorter = np.maximum(before, after), np.minimum(before, after)
        lawless = (found == 0) & (longer > LIKE_SIZES * shorter + SMALL_BYTES)
        if strict and lawless.any():
            at = int(lawless.argmax())
            raise Mismatch(
                f"the size at {few.describe(site)} goes from {before[at]:,.0f} on {few.ranks} ranks to "
                f"{after[at]:,.0f} on {more.ranks}, by no simple law. Keep each rank's share of the problem the same, "
                "with placeholders such as {20*x}; or choose other numbers of ranks with --learn-np."
            )
        if found.any():
            powers[site] = found
    return powers


def matching(count: int, among: int) -> Indices:
    """For each of so many calls, the one at the same point of another run's."""
    return np.arange(count, dtype=np.int64) * among // count


def growth_in(stream: Stream, powers: Powers, step: float) -> Amounts:
    """For each action, the factor of its size on `step` times as many ranks."""
    factors = np.ones(len(stream.order))
    for site, actions in stream.visits.items():
        if site in powers:
            factors[actions] = step ** powers[site][matching(len(actions), len(powers[site]))]
    return factors


def resized(stream: Stream, factors: Amounts) -> Stream:
    if (factors == 1).all():
        return stream
    numbers: dict[tuple[int, float], int] = {}
    pairs = zip(stream.order.tolist(), factors.tolist(), strict=True)
    order = np.array([numbers.setdefault(pair, len(numbers)) for pair in pairs], np.int64)
    calls: list[Call] = [stream.calls[call].resized(factor) for call, factor in numbers]
    return Stream(calls, order, stream.before)


def work_by_site(lesson: Lesson) -> dict[int, tuple[float, float]]:
    """Before one call there: on a usual rank, and on the quickest that takes part in the work."""
    means = defaultdict(list)
    for stream in lesson.streams:
        for site, actions in stream.visits.items():
            means[site].append(stream.before[actions, WORK].mean())
    usual = {site: float(np.median(each)) for site, each in means.items()}
    return {site: (work, min(own for own in means[site] if own >= IDLE_SHARE * work)) for site, work in usual.items()}


def rises_in_work(few: Lesson, more: Lesson, speed: float) -> dict[int, tuple[float, float]]:
    """The work before one call in each lesson, for the sites at which it rises by enough to matter.

    It must rise on the quickest rank too. A virtual machine may take five times as long over memory that it has not
    used lately, and a larger run has more ranks that get such memory.
    """
    step, earlier, rises = more.ranks / few.ranks, work_by_site(few), {}
    least_rise = max(LIKE_WORK, step**0.6)
    for site, (after, least_after) in work_by_site(more).items():
        before, least_before = (work * speed for work in earlier.get(site, (math.inf, math.inf)))
        matters = after > SHORTEST_TIMED and after * more.counts[site] > SHARE_THAT_MATTERS * 1e9 * more.work_of_rank()
        if matters and after > before * least_rise and least_after > least_before * least_rise:
            rises[site] = before, after
    return rises


def added_work(few: Lesson, more: Lesson, speed: float) -> float:
    rises = rises_in_work(few, more, speed)
    return sum((after - before) * more.counts[site] for site, (before, after) in rises.items())


def sites_of_growing_work(few: Lesson, more: Lesson, speed: float) -> frozenset[int]:
    step, rises = more.ranks / few.ranks, rises_in_work(few, more, speed)
    for site, (before, after) in rises.items():
        if step < LIKE_WORK**3 or not step**0.8 < after / max(before, 1) < step**1.2:
            raise Mismatch(
                f"the work before {more.describe(site)} goes from {before / 1e6:.3g} ms on {few.ranks} ranks to "
                f"{after / 1e6:.3g} ms on {more.ranks}, by no simple law. Keep each rank's share of the problem the "
                "same, or learn from numbers of ranks that are further apart, with --learn-np. If this machine was "
                f"busy, delete {more.folder.parents[2]} and try again."
            )
    return frozenset(rises)


def growth_with_ranks(few: Lesson, more: Lesson, speed: float | None) -> Growth:
    """`speed` is that of the first lesson's cores over the second's. It is None for the small problem."""
    sizes = powers_of_ranks(few, more, strict=speed is not None)
    return Growth(sizes, sites_of_growing_work(few, more, speed) if speed else frozenset())


def with_grown_work(stream: Stream, growth: Growth, step: float) -> Stream:
    before = stream.before.copy()
    before[np.isin(stream.sites, list(growth.work)), :SLEEP] *= step
    return Stream(stream.calls, stream.order, before)


def work_shrinks(few: Lesson, more: Lesson, speed: float = 1) -> bool:
    before, after = speed * few.work_of_rank(), more.work_of_rank()
    is_timed = 1e9 * before > 100 * SHORTEST_TIMED
    return is_timed and after * max(LIKE_WORK, (more.ranks / few.ranks) ** 0.4) < before


def shares_shrink(few: Lesson, more: Lesson, speed: float) -> bool:
    """Whether the whole problem stays the same, so that more ranks each get less of it."""
    # A halo tells too: it shrinks, although there are no more messages.
    return work_shrinks(few, more, speed) or any(
        (each < 0).any() and more.counts.get(site) == few.counts[site] and "send" in few.verbs[site]
        for site, each in powers_of_ranks(few, more, strict=False).items()
    )
