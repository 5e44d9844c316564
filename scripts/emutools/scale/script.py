"""A script for emureplay: a few parts, and for each rank the part that it plays and the values that it puts in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from emutools.scale.actions import BUFFER, MESSAGE
from emutools.scale.lesson import SLEEP, TRAFFIC, WORK, Indices, Stream


@dataclass
class Script:
    parts: list[Stream]  # in whose fields $0, $1... stand for a rank's values
    cast: list[tuple[int, Sequence[int]]]  # by rank

    def players(self) -> Indices:
        """The number of ranks for each part."""
        return np.bincount([part for part, _ in self.cast], minlength=len(self.parts))


def part_text(part: Stream, played: NDArray[np.bool_], laps: Indices, room: str, speed: float) -> str:
    texts = [
        " ".join([call.verb, *call.changed(lambda role, word: room if role == BUFFER else word).fields])
        for call in part.calls
    ]
    is_lap = np.zeros(len(part.order), bool)
    is_lap[laps] = True
    before = part.before[played]
    works, traffics = np.rint(before[:, WORK] / speed).astype(np.int64), before[:, TRAFFIC].astype(np.int64)
    columns = (part.order[played], works, traffics, before[:, SLEEP], is_lap[played])
    lines = []
    for call, work, traffic, sleep, lap in zip(*(column.tolist() for column in columns), strict=True):
        if work or traffic:
            lines.append(f"work {work} {traffic}")
        if sleep:
            lines.append(f"sleep {sleep}e-9")
        lines.append(texts[call])
        if lap:
            lines.append("lap")
    return "\n".join(lines) + "\n"


def write_script(
    script: Script, played: Sequence[NDArray[np.bool_]], laps: Sequence[Indices], speed: float, folder: Path
) -> None:
    """`played` and `laps` choose actions of each part. `speed` is that of the cores over those that were timed."""
    # A sender and its receiver may have learnt their parts from different ranks, so every buffer takes any message.
    room = str(max((int(call.field(MESSAGE) or 0) for part in script.parts for call in part.calls), default=0))
    for number, part in enumerate(script.parts):
        (folder / f"part-{number}.txt").write_text(part_text(part, played[number], laps[number], room, speed))
    for rank, (number, values) in enumerate(script.cast):
        (folder / f"rank-{rank}.txt").write_text(" ".join(map(str, [number, len(values), *values])) + "\n")
