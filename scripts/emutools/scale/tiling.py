"""Makes a script for a program whose ranks form a grid and talk to their neighbours, with no run on all the ranks.

Each rank of the large grid does just what a rank at a like place did in the real problem's run on a small grid.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emutools.placeholders import balanced_grid
from emutools.scale import actions
from emutools.scale.actions import AWAITED_TAG, BLOCK, COMM, DESTINATION, LENGTH, ROOT, SENT_TAG, SOURCE, Call
from emutools.scale.lesson import Lesson, Mismatch, Stream, whole_comms
from emutools.scale.likeness import Growth, first_unlike_count, growth_in, resized, with_grown_work
from emutools.scale.script import Script

Vector = tuple[int, ...]
SHORTEST_SIDE = 3  # or a rank's two neighbours could not be told apart


@dataclass(frozen=True)
class Layout:
    """For each axis, from that of consecutive ranks on: which side of the balanced grid it is, and if it wraps."""

    sides: Vector
    wraps: tuple[bool, ...]

    def grid(self, ranks: int) -> Vector:
        return tuple(balanced_grid(ranks, len(self.sides))[side] for side in self.sides)

    def donor(self, place: Vector, grid: Vector, small: Vector) -> Vector:
        def along(at: int, length: int, short: int, wraps: bool) -> int:
            if wraps:
                return at % short
            return 0 if at == 0 else short - 1 if at == length - 1 else 1 + (at - 1) % (short - 2)

        return tuple(map(along, place, grid, small, self.wraps))


def places_in(grid: Vector) -> list[Vector]:
    """By rank."""
    return [place[::-1] for place in itertools.product(*map(range, grid[::-1]))]


def rank_at(place: Vector, way: Vector, grid: Vector) -> int:
    rank = 0
    for at, step, length in zip(place[::-1], way[::-1], grid[::-1], strict=True):
        rank = rank * length + (at + step) % length
    return rank


def peers_of(stream: Stream) -> list[int]:
    found = (
        call.rank_or_tag(role) for call in stream.calls if call.field(COMM) != "1" for role in (DESTINATION, SOURCE)
    )
    return sorted({peer for peer in found if peer is not None})


def ways_in(lesson: Lesson, grid: Vector) -> list[dict[int, Vector]]:
    """For each rank, the shortest way to each of its peers, as if all axes wrapped."""
    places = places_in(grid)

    def way(start: Vector, end: Vector) -> Vector:
        return tuple((b - a + 1) % length - 1 for a, b, length in zip(start, end, grid, strict=True))

    return [
        {peer: way(place, places[peer]) for peer in peers_of(stream)}
        for place, stream in zip(places, lesson.streams, strict=True)
    ]


def donors_in(layout: Layout, ranks: int, lesson: Lesson) -> Iterator[tuple[Vector, int]]:
    """The place and the donor of each rank."""
    grid, small = layout.grid(ranks), layout.grid(lesson.ranks)
    for place in places_in(grid):
        yield place, rank_at(layout.donor(place, grid, small), (0,) * len(grid), small)


def layout_that_fits(sides: Vector, first: Lesson, others: Sequence[Lesson]) -> Layout | None:
    """It must give, from the first lesson, just the peers that each rank had in the others."""
    grid = Layout(sides, ()).grid(first.ranks)
    if min(grid) < SHORTEST_SIDE:
        return None
    ways = ways_in(first, grid)
    moves = [(place, way) for place, own in zip(places_in(grid), ways, strict=True) for way in own.values()]
    if any(max(way) > 1 for _, way in moves):
        return None
    wraps = tuple(any(not 0 <= at[axis] + way[axis] < grid[axis] for at, way in moves) for axis in range(len(grid)))
    layout = Layout(sides, wraps)
    for other in others:
        larger = layout.grid(other.ranks)
        for (place, donor), stream in zip(donors_in(layout, other.ranks, first), other.streams, strict=True):
            if sorted({rank_at(place, way, larger) for way in ways[donor].values()}) != peers_of(stream):
                return None
    return layout


def obstacle_in(lesson: Lesson) -> str | None:
    whole = whole_comms(lesson.streams) | {"1", None}
    for call in (call for stream in lesson.streams for call in stream.calls):
        divides = call.verb in actions.CONSTRUCTORS and call.field(actions.NEW_COMM) not in whole
        if divides or call.field(COMM) not in whole:
            return f"{lesson.describe(call.site)} involves only some of the ranks"
        if call.collective in ("alltoallv", "alltoallw") or "neighbor" in call.verb or call.rank_or_tag(ROOT):
            return f"{lesson.describe(call.site)} has peers or a root that depend on the ranks"
    return None


def find_layout(first: Lesson, others: Sequence[Lesson], ranks: int) -> Layout:
    for lesson in (first, *others):
        if obstacle := obstacle_in(lesson):
            raise Mismatch(obstacle)
    for axes in (1, 2, 3):
        for sides in itertools.permutations(range(axes)):
            if layout := layout_that_fits(sides, first, others):
                if min(grid := layout.grid(ranks)) < SHORTEST_SIDE:
                    raise Mismatch(f"{ranks} ranks make too thin a grid, {' x '.join(map(str, grid))}")
                return layout
    raise Mismatch("the ranks do not talk only to their neighbours in a grid")


def check_counts(few: Lesson, more: Lesson) -> None:
    tolerance = max(1.05, (more.ranks / few.ranks) ** 0.12)
    if unlike := first_unlike_count(few, more, tolerance):
        call, here, there = unlike
        raise Mismatch(f"the calls of {call} go from {here:,} on {few.ranks} ranks to {there:,} on {more.ranks}")


class Tiles:
    """The ranks of a lesson, freed of their own numbers."""

    def __init__(self, lesson: Lesson, layout: Layout, ranks: int, growth: Growth) -> None:
        self.lesson, self.ranks, self.growth = lesson, ranks, growth
        self.ways = ways_in(lesson, layout.grid(lesson.ranks))
        self.donors = [donor for _, donor in donors_in(layout, ranks, lesson)]
        # A tag may be made from a rank, so each becomes its number among those from one rank to another.
        self.tags: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
        for rank, stream in enumerate(lesson.streams):
            for call in stream.calls:
                if (peer := self.peer(call, DESTINATION)) is not None:
                    known = self.tags[rank, peer]
                    known.setdefault(str(call.field(SENT_TAG)), len(known))

    @staticmethod
    def peer(call: Call, role: str) -> int | None:
        return call.rank_or_tag(role) if call.field(COMM) != "1" else None

    def tag(self, rank: int, call: Call, role: str) -> str:
        peer, word = self.peer(call, DESTINATION if role == SENT_TAG else SOURCE), str(call.field(role))
        if peer is None:
            return word
        return str(self.tags[(rank, peer) if role == SENT_TAG else (peer, rank)].get(word, word))

    def messages(self, rank: int, role: str, tag_role: str) -> dict[Vector, Counter[str]]:
        """How many of each tag it sends each way, or receives from there."""
        stream = self.lesson.streams[rank]
        found: dict[Vector, Counter[str]] = defaultdict(Counter)
        for call, count in zip(stream.calls, np.bincount(stream.order, minlength=len(stream.calls)), strict=True):
            if (peer := self.peer(call, role)) is not None and call.verb not in ("probe", "iprobe"):
                found[self.ways[rank][peer]][self.tag(rank, call, tag_role)] += int(count)
        return found

    def for_all_ranks(self, call: Call, is_root: bool) -> Call:
        if call.field(COMM) == "1":
            return call
        if call.verb == "cart_create":
            return call._replace(fields=(*call.fields[:2], "0", "1", str(self.ranks), "1", "0"))
        if not call.collective:
            return call
        fields, start = list(call.fields), call.roles.find(LENGTH)
        end = start + 1 + len(call.roles[start + 1 :]) - len(call.roles[start + 1 :].lstrip(BLOCK))
        # The size that follows a scatter's list is no part of it.
        end -= call.collective == "scatterv"
        blocks = [size for word in fields[start + 1 : end] for size in actions.items_of(word)] if start >= 0 else []
        has_root = ROOT in call.roles
        if has_root and not is_root and "inplace" in fields:
            sizes = [word for role, word in zip(call.roles, fields, strict=True) if role == BLOCK and word != "inplace"]
            at = fields.index("inplace")
            fields[at] = "" if call.collective == "reduce" else str(next(actions.items_of(sizes[0])))
        if blocks:
            listed = [str(self.ranks), *(str(blocks[donor]) for donor in self.donors)]
            fields[start:end] = listed if is_root or not has_root else ["0"]
        return actions.split_again(call._replace(fields=tuple(fields)))

    def part(self, donor: int, is_root: bool) -> Stream:
        step = self.ranks / self.lesson.ranks
        stream = with_grown_work(self.lesson.streams[donor], self.growth, step)
        stream = resized(stream, growth_in(stream, self.growth.sizes, step))
        numbers = {peer: number for number, peer in enumerate(self.ways[donor])}

        def freed(call: Call) -> Call:
            def field(role: str, word: str) -> str:
                if role in (DESTINATION, SOURCE) and (peer := self.peer(call, role)) is not None:
                    return f"${numbers[peer]}"
                return self.tag(donor, call, role) if role in (SENT_TAG, AWAITED_TAG) else word

            return self.for_all_ranks(call.changed(field), is_root)

        return Stream([freed(call) for call in stream.calls], stream.order, stream.before)


def tile(lesson: Lesson, layout: Layout, ranks: int, growth: Growth) -> Script:
    if min(layout.grid(lesson.ranks)) < SHORTEST_SIDE:
        raise Mismatch(f"{lesson.ranks} ranks make too thin a grid")
    tiles, grid = Tiles(lesson, layout, ranks, growth), layout.grid(ranks)
    parts: dict[tuple[int, bool], int] = {}
    cast: list[tuple[int, Sequence[int]]] = []
    joints: set[tuple[int, Vector, int]] = set()
    for rank, (place, donor) in enumerate(zip(places_in(grid), tiles.donors, strict=True)):
        ways = tiles.ways[donor].values()
        peers = [rank_at(place, way, grid) for way in ways]
        joints.update((donor, way, tiles.donors[peer]) for way, peer in zip(ways, peers, strict=True))
        cast.append((parts.setdefault((donor, rank == 0), len(parts)), peers))
    sent = [tiles.messages(rank, DESTINATION, SENT_TAG) for rank in range(lesson.ranks)]
    received = [tiles.messages(rank, SOURCE, AWAITED_TAG) for rank in range(lesson.ranks)]
    for one, way, other in joints:
        back = tuple(-step for step in way)
        if sent[one][way] != received[other][back] or received[one][way] != sent[other][back]:
            raise Mismatch(f"the messages of ranks {one} and {other} of {lesson.ranks} do not fit each other")
    return Script([tiles.part(*part) for part in parts], cast)
