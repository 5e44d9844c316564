"""Makes a script from the small problem's run on all the ranks. That gives each rank's calls and peers; a rank that
made the same calls among a few, its donor, gives their real sizes and the work between them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emutools.scale.actions import AWAITED_TAG, BUFFER, DESTINATION, MESSAGE, OWN, ROOT, SENT_TAG, SOURCE, Call
from emutools.scale.lesson import Amounts, Indices, Lesson, Mismatch, Stream, groups_of
from emutools.scale.likeness import Growth, growth_in, matching, resized, usual_sizes, with_grown_work
from emutools.scale.script import Script

MOST_KINDS_OF_SIZES = 64
VARIABLES = {DESTINATION: "rank", SOURCE: "rank", ROOT: "root", SENT_TAG: "tag", AWAITED_TAG: "tag", OWN: "own"}


def with_variables(stream: Stream) -> tuple[Stream, list[int]]:
    numbers: dict[tuple[str, str], int] = {}

    def variable(role: str, word: str) -> str:
        if role not in VARIABLES or not word.lstrip("-").isdigit():
            return word
        return f"${numbers.setdefault((VARIABLES[role], word), len(numbers))}"

    calls = [call.changed(variable) for call in stream.calls]
    return Stream(calls, stream.order, stream.before), [int(word) for _, word in numbers]


def shape_of(stream: Stream, with_sizes: bool) -> int:
    def sizeless(call: Call) -> Call:
        return call.changed(lambda role, word: "" if role == BUFFER or role == MESSAGE and not with_sizes else word)

    return hash(np.array([hash(sizeless(call)) for call in stream.calls])[stream.order].tobytes())


def bursts_of(stream: Stream) -> dict[int, Indices]:
    """The actions, by their site and the one before."""
    return groups_of(np.roll(stream.sites, 1) * 31 + stream.sites)


def counts_of(stream: Stream) -> frozenset[tuple[int, int]]:
    return frozenset((site, len(actions)) for site, actions in stream.visits.items())


def ratios(real: Amounts, small: Amounts, count: int) -> Amounts:
    if len(real) != len(small):
        real, small = real.mean(keepdims=True), small.mean(keepdims=True)
    usual = real.sum() / small.sum() if small.any() else 1
    each: Amounts = np.divide(real, small, out=np.full(len(real), usual, float), where=small > 0)
    return each[matching(count, len(each))]


@dataclass
class Teacher:
    """Both problems on one number of ranks, and how their sizes follow that number."""

    small: Lesson
    real: Lesson
    small_growth: Growth
    real_growth: Growth

    @cached_property
    def bursts(self) -> list[tuple[dict[int, Indices], dict[int, Indices]]]:
        return [(bursts_of(s), bursts_of(r)) for s, r in zip(self.small.streams, self.real.streams, strict=True)]

    @cached_property
    def sizes(self) -> tuple[dict[int, Amounts], dict[int, Amounts]]:
        return usual_sizes(self.real), usual_sizes(self.small)

    def donors_for(self, stream: Stream) -> list[int]:
        counts, sites = counts_of(stream), stream.visits.keys()
        distances = [(len(sites ^ each.visits.keys()), len(counts ^ counts_of(each))) for each in self.small.streams]
        return [rank for rank, distance in enumerate(distances) if distance == min(distances)]

    def size_factors(self, stream: Stream, donor: int) -> Amounts:
        real, small = self.real.streams[donor], self.small.streams[donor]
        factors = np.ones(len(stream.order))
        for site, actions in stream.visits.items():
            # All the ranks of a collective must come to the same sizes.
            is_own = not stream.calls[stream.order[actions[0]]].collective
            if is_own and site in real.visits and site in small.visits:
                sizes = real.sizes[real.visits[site]], small.sizes[small.visits[site]]
            else:
                sizes = self.sizes[0][site], self.sizes[1][site]
            factors[actions] = ratios(*sizes, len(actions))
        return factors

    def work_before(self, stream: Stream, donor: int, growth: Amounts) -> Amounts:
        before = np.zeros_like(stream.before)
        for burst, actions in bursts_of(stream).items():
            ranks = (rank for rank in [donor, *range(self.real.ranks)] if burst in self.bursts[rank][1])
            if (rank := next(ranks, None)) is None:
                # Two calls that never met among few ranks, as when a loop over the peers has another turn.
                site = int(stream.sites[actions[0]])
                other = next(each for each in self.real.streams if site in each.visits)
                before[actions] = other.before[other.visits[site]].min(0)
                continue
            in_real = self.bursts[rank][1][burst]
            in_small = len(self.bursts[rank][0].get(burst, in_real))
            # More turns of a loop divide the same work, if their messages shrink.
            share = np.maximum(np.minimum(growth[actions], 1), min(1, in_small / len(actions)))
            known = self.real.streams[rank].before[in_real[matching(len(actions), len(in_real))]]
            before[actions] = known * (share * len(in_real) / in_small)[:, None]
        return before

    def real_part(self, stream: Stream, donor: int, ranks: int) -> Stream:
        step = ranks / self.real.ranks
        growth = growth_in(stream, self.real_growth.sizes, step)
        factors = self.size_factors(stream, donor) * growth / growth_in(stream, self.small_growth.sizes, step)
        part = Stream(stream.calls, stream.order, self.work_before(stream, donor, growth))
        return resized(with_grown_work(part, self.real_growth, step), factors)


def follow(large: Lesson, teacher: Teacher) -> Script:
    script = Script([], [])
    donors: dict[frozenset[tuple[int, int]], list[int]] = {}
    parts: dict[tuple[int, int], int] = {}
    kinds: dict[int, set[int]] = defaultdict(set)
    for rank, recorded in enumerate(large.each_stream()):
        if unknown := [site for site in recorded.visits if site not in teacher.real.counts]:
            raise Mismatch(
                f"on {large.ranks} ranks the program calls {large.describe(unknown[0])}, which it does not on "
                f"{teacher.real.ranks}. Learn from numbers of ranks at which it does, with --learn-np."
            )
        stream, values = with_variables(recorded)
        if (counts := counts_of(stream)) not in donors:
            donors[counts] = teacher.donors_for(stream)
        # By its place among the ranks, in case the work grows or falls along them.
        donor = donors[counts][rank * len(donors[counts]) // large.ranks]
        # Sizes that differ on every rank follow the data, and one rank's then stand for many.
        shape = shape_of(stream, with_sizes=False)
        if len(kinds[shape]) < MOST_KINDS_OF_SIZES or shape_of(stream, with_sizes=True) in kinds[shape]:
            kinds[shape].add(exact := shape_of(stream, with_sizes=True))
            shape = exact
        if (shape, donor) not in parts:
            parts[shape, donor] = len(script.parts)
            script.parts.append(teacher.real_part(stream, donor, large.ranks))
        script.cast.append((parts[shape, donor], values))
    return script
