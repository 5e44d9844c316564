"""Takes the two parts of a trace out of JSON that may be larger than memory, and may come from a pipe."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import ijson

from emutools.errors import InputError

BATCH = 8192  # events
# ijson tells no position and sets no limits, so it gets one line at a time, or a piece of a long one.
PIECE = 1024
DEEPEST = 200
LARGEST_VALUE = 1 << 29  # the totals of several million ranks


def parse_trace(path: Path, start: str, rest: TextIO, take: Callable[[list[Any]], None]) -> dict[str, Any]:
    """Hands the events to `take` in batches. Returns "emurun", and an empty "traceEvents", if the file has them."""
    events, totals, tokens = ijson.sendable_list(), ijson.sendable_list(), ijson.sendable_list()
    event_parser = ijson.items_coro(events, "traceEvents.item", use_float=True)
    totals_parser = ijson.items_coro(totals, "emurun", use_float=True)
    key_parser = ijson.parse_coro(tokens, use_float=True)
    found: dict[str, Any] = {}
    line, size, depth = 1, 0, 0  # the last two since an event ended

    def damaged(what: str) -> InputError:
        return InputError(f"{path}:{line}: this is not valid JSON: {what}. Give the trace as emurun wrote it.")

    pieces = chain(start.splitlines(keepends=True), iter(partial(rest.readline, PIECE), ""))
    try:
        for piece in pieces:
            held, data = len(events), piece.encode()
            event_parser.send(data)
            totals_parser.send(data)
            if not found:
                key_parser.send(data)
                if ("traceEvents", "start_array", None) in tokens:
                    found["traceEvents"] = []
                tokens.clear()
            if len(events) > held:
                size = depth = 0
            else:
                size += len(data)
                depth += piece.count("[") + piece.count("{") - piece.count("]") - piece.count("}")
                if size > LARGEST_VALUE or depth > DEEPEST:
                    raise damaged("a value is too deep or too long")
            if len(events) >= BATCH:
                take(events)
                events.clear()
            line += piece[-1] == "\n"
    except (ijson.JSONError, UnicodeDecodeError) as error:
        raise damaged(complaint_in(error)) from None
    try:
        event_parser.close()
    except ijson.JSONError:
        raise InputError(
            f"{path} is cut short: it ends in the middle of its JSON. The run may still be going, or the disk "
            "filled up, or a copy broke off. Trace again; emurun --stop-at ends a long run cleanly."
        ) from None
    take(events)
    return found | ({"emurun": totals[-1]} if totals else {})


def complaint_in(error: Exception) -> str:
    text = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
    words = text.partition("\n")[0].split("error: ")[-1].rstrip(". ")
    plainer = {
        "trailing garbage": "more follows the end of the trace",
        "invalid object key (must be a string)": "expected a key in quotes",
    }
    return plainer.get(words, words)
