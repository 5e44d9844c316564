"""Reads the JSON that emurun --trace writes, in one pass."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from emutools.errors import InputError
from emutools.report.parsing import PIECE, parse_trace
from emutools.report.timeline import CATEGORIES, MESSAGE_END, STATE, Messages, States, Table, scrambled
from emutools.report.totals import read_totals

MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
REMEDY = "Give the file that emurun --trace FILE.json wrote."


def amounts(values: list[Any], limit: float) -> Table:
    array = np.array(values)
    if array.ndim != 1 or array.dtype.kind not in "iuf" or not np.all((array >= 0) & (array < limit)):
        raise ValueError
    return array


def nanoseconds(microseconds: Table) -> Table:
    rounded: Table = np.rint(microseconds * 1000.0)
    return rounded


def column(events: list[Any], key: str, limit: float = 4e15) -> Table:
    return amounts([event[key] for event in events], limit)


def whole_extents(arguments: list[Any]) -> tuple[Table, Table]:
    start = column(arguments, "whole_ts")
    return nanoseconds(start), nanoseconds(start + column(arguments, "whole_dur"))


def partial_message_ends(events: list[Any]) -> Table:
    """One event holds both ends of a message that lies partly outside the timeline."""
    arguments = [event["args"] for event in events]
    table = np.zeros((2, len(events)), MESSAGE_END)
    table["hash"] = scrambled(column(arguments, "id", 2**64).astype(np.uint64))
    table["rank"] = [column(arguments, end, 2**31) for end in ("sender", "receiver")]
    table["time"] = whole_extents(arguments)
    table["bytes"] = column(arguments, "bytes", 2**62)
    table["is_arrival"][1] = True
    return table.ravel()


@dataclass
class Trace:
    states: States
    messages: Messages
    names: dict[tuple[str, str], int] = field(default_factory=dict)  # by category and name
    totals: dict[str, Any] = field(default_factory=dict)
    cuts: list[list[int]] = field(default_factory=list)  # rank, start and end as shown, then the true start and end
    last_rank: int = 0

    def state_table(self, events: list[Any]) -> Table:
        table = np.zeros(len(events), STATE)
        start, duration = column(events, "ts"), column(events, "dur")
        table["rank"] = column(events, "tid", 2**31)
        table["start"], table["end"] = nanoseconds(start), nanoseconds(start + duration)
        table["name"] = [self.names.setdefault((event["cat"], event["name"]), len(self.names)) for event in events]
        table["count"] = 1
        categories = np.array([CATEGORIES.index(event["cat"]) for event in events], int)
        table["spent"][np.arange(len(events)), categories] = duration * 1000.0
        return table

    def tables(self, events: list[Any]) -> tuple[Table, Table, Table]:
        states = [event for event in events if event["ph"] == "X"]
        ends = [event for event in events if event["ph"] in ("s", "f")]
        table = np.zeros(len(ends), MESSAGE_END)
        table["hash"] = scrambled(column(ends, "id", 2**64).astype(np.uint64))
        table["rank"] = column(ends, "tid", 2**31)
        table["time"] = nanoseconds(column(ends, "ts"))
        table["bytes"] = amounts([end["args"]["bytes"] if end["ph"] == "s" else 0 for end in ends], 2**62)
        table["is_arrival"] = [end["ph"] == "f" for end in ends]
        partial = [event for event in events if event["ph"] == "i" and event.get("name") == "partial message"]
        cut = [state for state in states if "whole_ts" in state.get("args", ())]
        shown = self.state_table(cut)
        cuts = [shown["rank"], shown["start"], shown["end"], *whole_extents([state["args"] for state in cut])]
        all_ends = np.concatenate((table, partial_message_ends(partial)))
        return self.state_table(states), all_ends, np.array(cuts, np.int64).T

    def add(self, path: Path, events: list[Any]) -> None:
        try:
            states, ends, cuts = self.tables(events)
        except MALFORMED:
            for event in events:
                try:
                    self.tables([event])
                except MALFORMED:
                    raise InputError(
                        f"{path} has an event that emurun never writes: {event!r:.200}. {REMEDY}"
                    ) from None
            raise
        self.last_rank = max(self.last_rank, states["rank"].max(initial=0), ends["rank"].max(initial=0))
        self.states.add(states)
        self.messages.add(ends)
        self.cuts += cuts.tolist()


def why_not_a_trace(start: str) -> str:
    if not start:
        return f"is empty. {REMEDY}"
    if start.startswith(("%", "#")) and "%EventDef" in start:
        return "is a Pajé trace, which lacks the totals that a report needs. Trace again with --trace FILE.json."
    if start.startswith(("\ufffd\x08", "\ufffd7zXZ", "(\ufffd/\ufffd", "BZh", "PK\x03")):
        return "is compressed. Unpack it first, or read it from a pipe: zcat FILE | emureport /dev/stdin -o report.html"
    if start.startswith("\ufffd\ufffd"):
        return "is not UTF-8; it may be UTF-16. Save it as UTF-8."
    return f"is not a JSON trace of emurun: it starts with {start[:30]!r}. {REMEDY}"


def read_trace(path: Path, most_states: int, most_messages: int) -> Trace:
    trace = Trace(States(most_states), Messages(most_messages))
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(PIECE)
        if not start.lstrip().startswith("{") and not (start.isspace() and len(start) == PIECE):
            raise InputError(f"{path} {why_not_a_trace(start.lstrip())}")
        parts = parse_trace(path, start, file, lambda events: trace.add(path, events))
    if "traceEvents" not in parts:
        raise InputError(f'{path} has no "traceEvents", so it is not a trace; it may be a summary. {REMEDY}')
    trace.totals = read_totals(path, parts.get("emurun"))
    if trace.last_rank >= trace.totals["ranks"]:
        raise InputError(
            f"{path} has events of rank {trace.last_rank}, but only {trace.totals['ranks']} ranks. {REMEDY}"
        )
    return trace
