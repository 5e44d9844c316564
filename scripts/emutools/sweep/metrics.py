"""Speedup, efficiency and the Karp-Flatt metric, and the tables that hold them.

The definitions are equations 4, 7 and 8 of Le-Huy, Guérette and Guay, "Performance Evaluation of Communication Fabrics
for Offline Parallel Electromagnetic Transient Simulation based on MPI" (IPST 2023).
"""

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from emutools.errors import InputError
from emutools.output import NUMBER, as_csv
from emutools.sweep.analysis_columns import analysis_cells
from emutools.sweep.axes import Axis, Setting, split_list
from emutools.sweep.judging import ENERGY_COLUMNS, Judge, Reading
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
class Run:
    setting: Setting
    folder: str
    result: Result | None
    reading: Reading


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
    why_no_figure: str = ""
    analysis: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Spread:
    """The rows that differ only by their seed."""

    setting: Setting
    rows: Sequence[Row]

    def values(self, metric: str) -> list[float]:
        return [row.metrics[metric] for row in self.rows if metric in row.metrics]

    def mean(self, metric: str) -> float | None:
        return statistics.mean(values) if (values := self.values(metric)) else None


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


def make_rows(runs: Sequence[Run], given: Sequence[SequentialWork], judge: Judge) -> list[Row]:
    # Never the fewest that finished, or a failure would change what the efficiencies mean.
    fewest = min(int(run.setting["ranks"]) for run in runs)
    bases = {without(run.setting, "ranks"): run for run in runs if int(run.setting["ranks"]) == fewest}

    def make_row(run: Run) -> Row:
        setting, result, ranks = run.setting, run.result, int(run.setting["ranks"])
        base = bases[without(setting, "ranks")]
        matching = [work.seconds for work in given if work.where.items() <= setting.items()]
        alone = base.result.seconds if base.result and fewest == 1 and not judge.is_weak else None
        sequential = matching[-1] if matching else alone
        baseline = "given" if matching else "one rank" if sequential else "none"
        if not result:
            return Row(setting, run.folder, "pending", "", {}, sequential, baseline)
        metrics = {} if result.seconds is None else metrics_of(result.seconds, ranks, sequential)
        metrics |= run.reading.metrics
        base_figure, base_ranks = base.reading.metrics.get("figure"), fewest
        if matching and judge.figure.is_whole_run:
            base_figure, base_ranks = sequential, 1
        if base_figure and metrics.get("figure"):
            metrics[judge.efficiency_column] = judge.efficiency(metrics["figure"], ranks, base_figure, base_ranks)
        row = Row(setting, run.folder, result.outcome, result.cause, metrics, sequential, baseline, result.warnings)
        analysis = analysis_cells(result.summary) if metrics else {}
        return replace(row, why_no_figure=run.reading.why_no_figure, analysis=analysis)

    return [make_row(run) for run in runs]


def over_seeds(rows: Sequence[Row]) -> list[Spread]:
    groups: dict[tuple[tuple[str, str], ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(without(row.setting, "seed"), []).append(row)
    return [Spread(dict(setting), members) for setting, members in groups.items()]


def beside_axes(setting: Setting, cells: Mapping[str, object]) -> dict[str, object]:
    """A --value may have the name of a column that is younger than its sweep, and keeps it."""
    return {name + "_" * (name in setting): value for name, value in cells.items()}


def energy_columns(rows: Sequence[Row]) -> list[str]:
    return [column for column in ENERGY_COLUMNS if any(column in row.metrics for row in rows)]


def results_table(rows: Sequence[Row], judge: Judge) -> bytes:
    analysed = dict.fromkeys(column for row in rows for column in row.analysis)
    of_energy = energy_columns(rows)

    def record(row: Row) -> dict[str, object]:
        judged: dict[str, object] = {column: row.metrics.get(column) for column in judge.columns}
        judged["why_no_figure"] = row.why_no_figure
        judged |= {column: row.metrics.get(column) for column in of_energy}
        return {
            **row.setting,
            **{metric: row.metrics.get(metric) for metric in METRICS},
            "sequential_seconds": row.sequential_seconds,
            "baseline": row.baseline,
            "outcome": row.outcome,
            "cause": row.cause,
            "folder": row.folder,
            "warnings": WARNING_SEPARATOR.join(row.warnings),
            **beside_axes(row.setting, judged | {column: row.analysis.get(column) for column in analysed}),
        }

    return as_csv(map(record, rows))


def statistics_of(spread: Spread, metrics: Sequence[str]) -> dict[str, object]:
    record: dict[str, object] = {}
    for metric in metrics:
        values = spread.values(metric)
        record[f"{metric}_mean"] = spread.mean(metric)
        record[f"{metric}_stdev"] = statistics.stdev(values) if len(values) > 1 else None
        record[f"{metric}_min"] = min(values, default=None)
        record[f"{metric}_max"] = max(values, default=None)
    return record


def spread_record(spread: Spread, columns: Sequence[str]) -> dict[str, object]:
    record: dict[str, object] = {**spread.setting, "runs": len(spread.rows)}
    record["finished"] = len(spread.values("simulated_seconds"))
    record |= statistics_of(spread, METRICS)
    record["warnings"] = WARNING_SEPARATOR.join(dict.fromkeys(text for row in spread.rows for text in row.warnings))
    return record | beside_axes(spread.setting, statistics_of(spread, columns))


def spread_table(spreads: Sequence[Spread], judge: Judge) -> bytes:
    columns = [*judge.columns, *energy_columns([row for spread in spreads for row in spread.rows])]
    return as_csv(spread_record(spread, columns) for spread in spreads)
