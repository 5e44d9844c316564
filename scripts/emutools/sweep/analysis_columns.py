"""The analysis in a run's summary, as cells of a table."""

from collections.abc import Mapping
from typing import Any

COPIED = (
    *("bottleneck", "parallel_efficiency", "load_balance", "serialisation_efficiency", "transfer_efficiency"),
    *("ideal_network_seconds", "messages_on_critical_path"),
)
PATH_PARTS = (
    *("computation", "memory_contention", "overheads", "latency", "bandwidth", "network_contention"),
    *("within_hosts", "other"),
)


def path_column(part: str) -> str:
    return f"path_{part}_seconds"


def analysis_cells(summary: Mapping[str, Any]) -> dict[str, Any]:
    if not (analysis := summary.get("analysis")):
        return {}
    cells = {key: analysis.get(key) for key in COPIED}
    cells |= {path_column(part): analysis.get("critical_path", {}).get(part) for part in PATH_PARTS}
    for tolerance in analysis.get("tolerances", []):
        percent = f"{100 * tolerance['slowdown']:g}pct"
        latency = tolerance["added_latency_seconds"]
        # An empty cell would mean that the point has no analysis.
        cells[f"added_latency_seconds_{percent}"] = float("inf") if latency is None else latency
        cells[f"bandwidth_fraction_{percent}"] = tolerance["bandwidth_fraction"] or 0.0
    best: Mapping[str, Any] = next(iter(analysis.get("changes", [])), {})
    return cells | {"best_change": best.get("name"), "best_change_gain_seconds": best.get("gain_seconds")}
