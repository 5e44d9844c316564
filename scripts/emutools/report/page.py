"""Packs a trace, the style and the scripts into one HTML file. The scripts build all that is seen."""

import base64
import hashlib
import json
import zlib
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from emutools.report.timeline import CATEGORIES, Table
from emutools.report.trace import Trace

FOLDER = Path(__file__).parent
SCRIPTS = (
    "common.js",
    "charts.js",
    "tables.js",
    "diagnosis.js",
    "totals.js",
    "by_rank.js",
    "matrix.js",
    "timeline.js",
    "critical_path.js",
    "gantt_cursor.js",
    "gantt.js",
    "main.js",
)
# emurun ends a critical path after kMostHops messages, and a window may begin within the first of them.
FULL_PATH = 250_000 - 1
WHOLE = 250  # a block's shares are counted in these parts, so that each fits a byte


def packed(values: Table) -> dict[str, Any]:
    """Integers, as all their lowest bytes, then all the next: like bytes lie together, and so compress well."""
    least = int(values.min(initial=0))
    above = values.astype("<i8") - least
    width = (int(above.max(initial=0)).bit_length() + 7) // 8
    planes = above.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes()
    return {"length": len(values), "least": least, "planes": base64.b64encode(zlib.compress(planes, 4)).decode()}


def timeline(trace: Trace) -> dict[str, Any]:
    states = trace.states.fitted()
    departures, arrivals = trace.messages.pairs()
    ranks, lengths = np.unique(states["rank"], return_counts=True)
    durations = states["end"] - states["start"]
    is_block = states["count"] > 1
    shares = np.rint(WHOLE * states["spent"][is_block] / np.maximum(durations[is_block], 1)[:, None]).clip(0, WHOLE)
    stays = np.array(trace.totals.get("critical_path", []), float).reshape(-1, 3)
    entered, left = np.rint(stays[:, 1:].T * 1e9).astype(np.int64)
    columns = {
        "ranks": ranks,
        "lengths": lengths,
        "gap": states["start"] - np.concatenate(([0], states["end"][:-1])),
        "duration": durations,
        "name": np.where(is_block, 0, states["name"]),
        "count": states["count"],
        "shares": shares.T.ravel(),
        "sender": departures["rank"],
        "receiver": arrivals["rank"],
        "sinceLast": np.diff(departures["time"], prepend=0),
        "flight": arrivals["time"] - departures["time"],
        "bytes": departures["bytes"],
        "stayRank": stays[:, 0],
        "sinceLastStay": np.diff(entered, prepend=0),
        "stayLength": left - entered,
    }
    return {
        "names": [[CATEGORIES.index(category), str(name)] for category, name in trace.names],
        "statesSeen": trace.states.seen,
        "resolution": trace.states.resolution,
        "oneMessageIn": trace.messages.one_in,
        "whole": WHOLE,
        "cuts": trace.cuts,
        "pathEndsEarly": len(stays) >= FULL_PATH,
        "columns": {name: packed(values) for name, values in columns.items()},
    }


def page(trace: Trace) -> bytes:
    script = "\n".join((FOLDER / name).read_text(encoding="utf-8") for name in SCRIPTS)
    totals = {key: value for key, value in trace.totals.items() if key != "critical_path"}  # the timeline packs it
    data = json.dumps({"totals": totals, "timeline": timeline(trace)}, separators=(",", ":"))
    text = Template((FOLDER / "page.html").read_text(encoding="utf-8")).substitute(
        style=(FOLDER / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),  # or a name could end the element that holds it
    )
    return text.encode()
