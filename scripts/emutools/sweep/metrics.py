"""Speedup, efficiency and the Karp-Flatt metric, and the tables that hold them.

The definitions are equations 4, 7 and 8 of Le-Huy, Guérette and Guay, "Performance Evaluation of Communication Fabrics
for Offline Parallel Electromagnetic Transient Simulation based on MPI" (IPST 2023).
"""

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from emutools.errors import InputError
from emutools.output import NUMBER, as_csv
from emutools.sweep.axes import Axis, Setting, split_list
from emutools.sweep.point import WARNING_SEPARATOR, Result

METRICS = ("simulated_seconds", "speedup", "efficiency", "karp_flatt")
# The two micro signs are U+00B5 and U+03BC.
FRACTIONS = {"": 1, "m": 1e-3, "u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "n": 1e-9, "p": 1e-12}
UNITS = {prefix + second: scale for prefix, scale in FRACTIONS.items() for second in ("s", "sec")}
UNITS |= {"": 1, "min": 60, "h": 3600}


@dataclass(frozen=True)
class SequentialWork:
    where: Setting
    seconds: float


@dataclass(frozen=True)
class Row:
    setting: Setting
    folder: str
    outcome: str
    cause: str
    metrics: Mapping[str, float]  # those that are defined
    sequential_seconds: float | None
    baseline: str
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Spread:
    """The rows that differ only by their seed."""

    setting: Setting
    rows: Sequence[Row]

    def values(self, metric: str) -> list[float]:
        return [row.metrics[metric] for row in self.rows if metric in row.metrics]


def read_time(option: str, text: str) -> float:
    found = re.fullmatch(rf"\s*({NUMBER})\s*(\w*)\s*", text)
    if not found or found[2] not in UNITS or not 0 < float(found[1]) < 1e100:
        raise InputError(f"{option}: cannot use {text!r}. Write a time above zero, as in 2.5, 160us or 10min.")
    return float(found[1]) * UNITS[found[2]]


def read_sequential(text: str, axes: Sequence[Axis]) -> SequentialWork:
    conditions, _, time = text.rpartition(":")
    where = {}
    for condition in split_list("--sequential", conditions) if conditions else []:
        column, _, value = condition.partition("=")
        if not any(axis.column == column and value in axis.values for axis in axes):
            columns = ", ".join(axis.column for axis in axes)
            raise InputError(f"--sequential: no point has {condition}. Write AXIS=VALUE:TIME, with one of {columns}.")
        where[column] = value
    return SequentialWork(where, read_time("--sequential", time))


def without(setting: Setting, *columns: str) -> tuple[tuple[str, str], ...]:
    return tuple(item for item in setting.items() if item[0] not in columns)


def metrics_of(seconds: float, ranks: int, sequential: float | None) -> dict[str, float]:
    metrics = {"simulated_seconds": seconds}
    if sequential and seconds:
        speedup = sequential / seconds
        metrics |= {"speedup": speedup, "efficiency": speedup / ranks}
        if ranks > 1:
            metrics["karp_flatt"] = (1 / speedup - 1 / ranks) / (1 - 1 / ranks)
    return metrics


def make_rows(runs: Sequence[tuple[Setting, str, Result | None]], given: Sequence[SequentialWork]) -> list[Row]:
    alone = {without(each, "ranks"): result.seconds for each, _, result in runs if result and each["ranks"] == "1"}
    rows = []
    for setting, folder, result in runs:
        matching = [work.seconds for work in given if work.where.items() <= setting.items()]
        sequential = matching[-1] if matching else alone.get(without(setting, "ranks"))
        baseline = "given" if matching else "one rank" if sequential else "none"
        seconds = result.seconds if result else None
        metrics = {} if seconds is None else metrics_of(seconds, int(setting["ranks"]), sequential)
        outcome, cause = (result.outcome, result.cause) if result else ("pending", "")
        rows.append(
            Row(setting, folder, outcome, cause, metrics, sequential, baseline, result.warnings if result else ())
        )
    return rows


def over_seeds(rows: Sequence[Row]) -> list[Spread]:
    groups: dict[tuple[tuple[str, str], ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(without(row.setting, "seed"), []).append(row)
    return [Spread(dict(setting), members) for setting, members in groups.items()]


def results_table(rows: Sequence[Row]) -> bytes:
    return as_csv(
        {
            **row.setting,
            **{metric: row.metrics.get(metric) for metric in METRICS},
            "sequential_seconds": row.sequential_seconds,
            "baseline": row.baseline,
            "outcome": row.outcome,
            "cause": row.cause,
            "folder": row.folder,
            "warnings": WARNING_SEPARATOR.join(row.warnings),
        }
        for row in rows
    )


def spread_record(spread: Spread) -> dict[str, object]:
    record: dict[str, object] = {**spread.setting, "runs": len(spread.rows)}
    record["finished"] = len(spread.values("simulated_seconds"))
    for metric in METRICS:
        values = spread.values(metric)
        record[f"{metric}_mean"] = statistics.mean(values) if values else None
        record[f"{metric}_stdev"] = statistics.stdev(values) if len(values) > 1 else None
        record[f"{metric}_min"] = min(values, default=None)
        record[f"{metric}_max"] = max(values, default=None)
    record["warnings"] = WARNING_SEPARATOR.join(dict.fromkeys(text for row in spread.rows for text in row.warnings))
    return record


def spread_table(spreads: Sequence[Spread]) -> bytes:
    return as_csv(map(spread_record, spreads))
