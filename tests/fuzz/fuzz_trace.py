"""The streaming JSON reader, against Python's own; and emureport's reading of a trace, through to its timeline."""

import io
import json
from pathlib import Path

import atheris
from harness import InputError, fuzz, outcome

with atheris.instrument_imports(include=["emutools"]):
    from emutools.report import json_stream
    from emutools.report.page import timeline
    from emutools.report.trace import read_trace


def walk(stream):
    if stream.peek() != "[":
        return stream.value()
    return [element for batch in stream.batches() for element in batch]


def streamed(text, chunk):
    json_stream.CHUNK = chunk
    stream = json_stream.JsonStream(Path("trace.json"), io.StringIO(text))
    try:
        document = {key: walk(stream) for key in stream.keys()}  # noqa: SIM118
    except InputError:
        return None
    return None if stream.peek() else document


def any_json(data):
    text = data.decode(errors="replace")
    if text.count("[") + text.count("{") > 200:  # where the two give up on nesting is no matter
        streamed(text, 64)
        return
    try:
        expected = json.loads(text)
    except ValueError:
        expected = None
    for chunk in (1 + len(data) % 23, 1 << 20):
        document = streamed(text, chunk)
        if isinstance(expected, dict):
            assert repr(document) == repr(expected), f"in chunks of {chunk}: {document!r}, not {expected!r}"


def trace(data):
    json_stream.CHUNK = 1 << 20 if len(data) % 2 else 300
    # Small budgets, so that states are merged and messages sampled.
    if read := outcome(lambda path: read_trace(path, 1 + len(data) % 7, 1 + len(data) % 3), data, "trace.json"):
        json.dumps({"totals": read.totals, "timeline": timeline(read)}, allow_nan=False)


fuzz({b"j": any_json, b"t": trace})
