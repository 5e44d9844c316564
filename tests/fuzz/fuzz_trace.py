"""The parsing of a trace's JSON, against Python's own; and emureport's reading of a trace, through to its timeline."""

import io
import json
from pathlib import Path

import atheris
from harness import InputError, fuzz, outcome

with atheris.instrument_imports(include=["emutools"]):
    from emutools.report import parsing
    from emutools.report.page import timeline
    from emutools.report.trace import read_trace


def parsed(text, piece):
    parsing.PIECE = piece
    events = []
    try:
        parts = parsing.parse_trace(Path("trace.json"), "", io.StringIO(text), events.extend)
    except InputError:
        return None
    return events, parts.get("emurun")


def any_json(data):
    text = data.decode(errors="replace")
    results = [parsed(text, piece) for piece in (1 + len(data) % 23, 1024)]
    # Beyond these, parsers differ: on nesting, on lone surrogates, and on keys that are repeated or hold dots.
    if text.count("[") + text.count("{") > 100 or "\\u" in text or max(map(text.count, ("traceEvents", "emurun"))) > 1:
        return
    try:
        expected = json.loads(text)
    except ValueError:
        return
    if isinstance(expected, dict) and isinstance(expected.get("traceEvents"), list):
        # ijson also refuses NaN, and numbers beyond 64 bits.
        for result in filter(None, results):
            assert result == (expected["traceEvents"], expected.get("emurun")), f"{result!r}, not {expected!r}"


def trace(data):
    parsing.PIECE, parsing.BATCH = (1024, 8192) if len(data) % 2 else (30, 3)
    # Small budgets, so that states are merged and messages sampled.
    if read := outcome(lambda path: read_trace(path, 1 + len(data) % 7, 1 + len(data) % 3), data, "trace.json"):
        json.dumps({"totals": read.totals, "timeline": timeline(read)}, allow_nan=False)


fuzz({b"j": any_json, b"t": trace})
