"""Checks the "emurun" object of a trace, so that the page never draws from something that it misreads."""

import shlex
from pathlib import Path
from typing import Any

from emutools.errors import InputError

FORMAT = 1
PLACE = {"function?": str, "file?": str, "line?": int, "object?": str, "offset?": int}
PATH_PARTS = (
    "computation",
    "memory_contention",
    "overheads",
    "latency",
    "bandwidth",
    "network_contention",
    "within_hosts",
    "other",
)
# A dictionary stands for an object, whose keys are optional if they end in "?"; a list stands for any number of its
# element, and a tuple for a list of just those.
SHAPE = {
    "command": [str],
    "platform": str,
    "outcome": str,
    "warnings?": [str],
    "simulated_seconds": float,
    "ranks": int,
    "host_of_rank": [int],
    "time": {"compute": [float], "kernel": [float], "transfer": [float], "waiting": [float]},
    "matrix": {"ranks_per_cell": int, "cells": [(int, int, int, float)]},
    "links": [{"name": str, "bytes": float, "utilisation": float, "delay_seconds?": float}],
    "contention": {"messages": int, "delayed_messages": int, "delay_seconds": float, "transfer_seconds": float},
    "call_sites": [PLACE | {"call": str, "calls": int, "seconds": float}],
    "analysis?": {
        "diagnosis": [str],
        "critical_path": dict.fromkeys(PATH_PARTS, float),
        "critical_sites": [PLACE | {"call?": str, "messages": int, "seconds": float}],
    },
    "critical_path?": [(int, float, float)],
}
LATEST = 4e9  # seconds, whose nanoseconds still fit 64 bits
ROUNDING = 1e-6  # a difference of two sums may fall just below zero


class WrongValue(Exception):
    """Holds the place of the value, and what is wrong with it."""


def checked(value: Any, shape: Any, place: str) -> Any:
    """The value, without the keys that the shape does not name."""
    if isinstance(shape, dict) and isinstance(value, dict):
        keys = {key.rstrip("?"): key for key in shape if key[-1] != "?" or value.get(key[:-1]) is not None}
        return {name: checked(value.get(name), shape[key], f"{place}.{name}") for name, key in keys.items()}
    if isinstance(shape, list) and isinstance(value, list):
        return [checked(element, shape[0], f"{place}[{index}]") for index, element in enumerate(value)]
    if isinstance(shape, tuple) and isinstance(value, list) and len(value) == len(shape):
        return [checked(element, kind, place) for element, kind in zip(value, shape, strict=True)]
    if shape is str and isinstance(value, str):
        return value
    is_amount = type(value) in (int, float) and -ROUNDING <= value < 1e30
    if is_amount and (shape is float or (shape is int and value == int(value))):
        return max(float(value), 0.0) if shape is float else int(value)
    raise WrongValue(f"{place} is {'missing' if value is None else f'{value!r:.60}'}")


def consistent(raw: dict[str, Any]) -> dict[str, Any]:
    totals: dict[str, Any] = checked(raw, SHAPE, "emurun")
    ranks, matrix = totals["ranks"], totals["matrix"]
    for name, values in (totals["time"] | {"host_of_rank": totals["host_of_rank"]}).items():
        if len(values) != ranks or not ranks:
            raise WrongValue(f"{name} has {len(values)} values for {ranks} ranks")
    if not matrix["ranks_per_cell"] or any(
        max(cell[:2]) * matrix["ranks_per_cell"] >= ranks for cell in matrix["cells"]
    ):
        raise WrongValue(f"emurun.matrix does not fit {ranks} ranks")

    reached = 0.0
    for rank, start, end in totals.get("critical_path", []):
        if rank >= ranks or not reached <= start <= end < LATEST:
            raise WrongValue(f"emurun.critical_path has {[rank, start, end]}, which is out of order or of range")
        reached = start
    totals["has_partial_messages"] = raw.get("has_partial_messages") is True

    window, hosts = raw.get("window"), raw.get("hosts")
    if isinstance(window, list) and window[1:] == [None]:
        totals["window"] = [checked(window[0], float, "emurun.window"), None]
    else:
        totals["window"] = checked(window, (float, float), "emurun.window")
    totals["hosts"] = checked(hosts, {str(host): str for host in sorted(set(totals["host_of_rank"]))}, "emurun.hosts")
    totals["program"] = Path(totals["command"][0]).name if totals["command"] else ""
    totals["command"] = shlex.join(totals["command"])
    return totals


def read_totals(path: Path, raw: Any) -> dict[str, Any]:
    if not isinstance(raw, dict):
        raise InputError(
            f'{path} has no "emurun" object with the totals of a run: another tool wrote it, or saved it again. '
            "Give the file that emurun --trace FILE.json wrote."
        )
    if raw.get("format") != FORMAT:
        raise InputError(
            f"{path} has format {raw.get('format')!r:.60}, and this emureport reads format {FORMAT}. "
            "Use the emureport that came with the emurun that wrote it."
        )
    try:
        return consistent(raw)
    except WrongValue as error:
        raise InputError(f"{path} is damaged: {error}. Give the trace as emurun wrote it.") from None
