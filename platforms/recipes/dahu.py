#!/usr/bin/python3
"""Writes the three dahu platforms from Tom Cornebize's calibrations of that cluster. It reads no HPL result."""

import argparse
import csv
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

Row = dict[str, str]
Terms = dict[str, float]
Cpu = tuple[int, int]  # host and socket

PLATFORMS = Path(__file__).resolve().parents[1]
BANDWIDTHS = {"remote": 12.5e9, "loopback": 25e9}
ROUTE_LATENCY = 1e-6  # a reference for the latency factors, between hosts and within one
# The published breakpoints. The last is the size from which a send waits for its receiver.
BREAKPOINTS = {"remote": [0, 8000, 15798, 33956, 64000], "loopback": [0, 16000]}
# Larger messages were timed only as a whole, and meet other regimes of the busy memory.
LARGE = {"remote": [6_000_000, 42_672_591, 160_097_505], "loopback": [6_000_000, 36_900_419, 160_097_505]}
COLUMNS = {"constant": "s", "per_mnk": "s_per_mnk", "per_mn": "s_per_mn", "per_mk": "s_per_mk", "per_nk": "s_per_nk"}
SIZE_TERMS = {"1": "constant", "n": "per_n", "m*n": "per_mn", "m1*n": "per_mn"}
# Routines that were not timed take the cost of one that walks memory in the same way.
STAND_INS = {
    "dcopy": "dscal",
    "dswap": "dscal",
    "dger": "dgemv",
    "HPL_dlaswp05T": "HPL_dlaswp01T",
    "HPL_dlaswp06T": "HPL_dlaswp04T",
    "HPL_dlaswp10N": "HPL_dlaswp03T",
    "HPL_dlocswpT": "HPL_dlaswp04T",
}
OVERHEATED = range(12, 16)  # the hosts whose cooling failed until November 2019
OCTOBER, JANUARY = ("2019-10-19", "2019-10-29"), ("2020-01-01", "2020-01-31")

COMMON = """\
# Grid'5000's dahu cluster, in Grenoble, under Open MPI 2.0.2 and OpenBLAS 0.3.1. All measurements are Tom Cornebize's
# (2018 to 2021, MIT licence). platforms/recipes/dahu.py wrote this file from them; see docs/explanation/accuracy.md.
format = 1
description = "Grid'5000's dahu in October 2019, when four nodes had a cooling fault: 32 nodes of 32 cores, Omni-Path"
calibrated = true

[hosts]  # published
count = 32
slots = 32
sockets = 2
binding = "socket"
kernels_on_full_node = true
# Derived, and not measured. Intel gives a node 256 GB/s and 76 MiB of cache. Peta4, with the same generation of
# processor, reaches 60.5% of its peak in STREAM, and 12 GB/s on one core (Andy Turner, UK HPC benchmarks, 2018).
memory_bandwidth = "155 GB/s"
core_bandwidth = "12 GB/s"
cache = "76 MiB"
noise.deviation = 0.01  # about that of the large dgemm calls below

# Derived, and not measured: a Xeon Gold 6130 holds 2.8 GHz on all its cores, and starts two operations on a pair of
# doubles in each cycle.
[hosts.core]
gigahertz = 2.8
flops_per_cycle = 4

[collectives]
rules = "openmpi"

[network]
bandwidth = "12.5 GB/s"  # published
latency = "0.5 us"       # a reference for the factors below
message_rate = 160e6     # Intel's figure for Omni-Path
loopback = { bandwidth = "25 GB/s", latency = "1 us" }  # likewise; assumed not to be shared
"""


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def written(terms: Terms) -> list[str]:
    return [f'{name} = "{value:.5g} s"' for name, value in terms.items()]


def line_through(rows: Iterable[Row], column: str, low: float, high: float) -> NDArray[np.float64]:
    """The fixed time and the time per byte that fit the mean of each size best, by relative error."""
    by_size = defaultdict(list)
    for row in rows:
        if low <= int(row["size_bytes"]) < high:
            by_size[int(row["size_bytes"])].append(float(row[column]))
    sizes = np.array(list(by_size))
    times = np.array([fmean(times) for times in by_size.values()])
    slope, fixed = np.polyfit(sizes, times, 1, w=1 / times)
    if fixed < 0:
        fixed, slope = 0, np.sum(sizes / times) / np.sum((sizes / times) ** 2)
    return np.maximum([fixed, slope], 0)


def rate_of_256_mib(data: Path, link: str, background: str) -> float:
    wanted = (link, "ringrong", background)
    rows = read(data / "mpi_256MiB_under_load.csv")
    return 2**28 / fmean(float(r["recv_s"]) for r in rows if (r["link"], r["pattern"], r["background"]) == wanted)


def flow_limits(data: Path, link: str, low: int, high: float) -> list[str]:
    """Cores copy the messages, so one message gets less than the link, and less still when the others compute."""
    # The fixed time of this series is left out: it is the wait for a receiver that probes between two kernels, and
    # an emulation has that wait of its own.
    loaded = 2 / line_through(read(data / f"mpi_pingpong_loaded_{link}.csv"), "send_plus_recv_s", low, high)[1]
    limits = {"flow_bandwidth": loaded}
    if low in LARGE[link]:
        busy = rate_of_256_mib(data, link, "MPI_Iprobe & DGEMM") if high == np.inf else loaded
        quiet = rate_of_256_mib(data, link, "MPI_Iprobe")
        if quiet > busy:
            limits = {"flow_bandwidth": quiet, "busy_flow_bandwidth": busy}
    return [f'{key} = "{rate / 1e9:.4g} GB/s"' for key, rate in limits.items()]


def segment(data: Path, link: str, low: int, high: float) -> list[str]:
    """Divides the time of a message, fixed and per byte, among the calls and the wire."""
    calls = read(data / "mpi_means_2021-02.csv")
    overheads = {
        op: line_through((row for row in calls if row["op"] == op), "mean_duration_s", low, high)
        for op in ("send", "recv", "isend")
    }
    lines = [f"from = {low}", *written({"isend": overheads["isend"][0], "isend_per_byte": overheads["isend"][1]})]
    # Above some megabytes the fixed time is lost in the scatter, so it is that of the first sizes of the protocol.
    span = (BREAKPOINTS[link][-1], LARGE[link][0]) if low in LARGE[link] else (low, high)
    left = line_through(read(data / f"mpi_pingpong_idle_{link}.csv"), "round_trip_s", *span) / 2
    if low < BREAKPOINTS[link][-1]:
        for op, key in (("send", "send"), ("recv", "receive")):
            share = np.minimum(overheads[op], left)
            left -= share
            lines += written({key: share[0], f"{key}_per_byte": share[1]})
        if left[1] * BANDWIDTHS[link] > 1:
            lines.append(f"bandwidth_factor = {1 / (left[1] * BANDWIDTHS[link]):.4g}")
    else:
        lines += flow_limits(data, link, low, high)
    return [*lines, f"latency_factor = {max(left[0] / ROUTE_LATENCY, 0.01):.4g}"]


def segments(data: Path, link: str) -> list[str]:
    table = "messages." + ("local" if link == "loopback" else link)
    threshold = BREAKPOINTS[link][-1]
    lines = ["", f"[{table}]", f"asynchronous_below = {threshold}", f"detached_below = {threshold}"]
    starts = BREAKPOINTS[link] + LARGE[link]
    for low, high in zip(starts, [*starts[1:], np.inf], strict=True):
        lines += ["", f"[[{table}.segments]]", *segment(data, link, low, high)]
    return lines


def call_costs(data: Path) -> list[str]:
    values = {row["parameter"]: row["value"] for row in read(data / "platform.csv") if row["model"] == "pingpong_2019"}
    costs = {"probe": float(values["iprobe_s"]), "test": float(values["test_s"])}
    return ["", "[calls]", *written(costs), 'sendrecv = "isend"']


def rule(kernel: str, mean: Terms, deviation: Terms, place: Iterable[str] = ()) -> list[str]:
    return ["", f"[[kernels.{kernel}]]", *place, *written(mean), f"deviation = {{ {', '.join(written(deviation))} }}"]


def place_of(cpu: Cpu) -> list[str]:
    return [f"hosts = [{cpu[0]}]", f"socket = {cpu[1]}"]


def minor_kernels(data: Path, paces: dict[Cpu, float], throttling: dict[Cpu, float]) -> list[str]:
    """These were timed for the cluster as a whole, but HPL waits for its slowest CPU.

    dtrsm runs dgemm's inner loop, so it takes each CPU's pace: the time of its dgemm over that of a typical one.
    The others draw too little power to tell sound CPUs apart, and are slowed only where heat throttles the clock.
    """
    rows = {row["kernel"]: row for row in read(data / "other_kernels.csv")}
    lines = ["", "# Timed within a run of HPL in January 2019, not one that docs/explanation/accuracy.md predicts."]
    lines.append("# A rule for one CPU is scaled by the calibrations of its dgemm.")
    for kernel, source in {**{name: name for name in rows}, **STAND_INS}.items():
        row = rows[source]
        term = "per_mnk" if kernel == "dtrsm" else SIZE_TERMS[row["size_term"]]
        mean, deviation = {term: float(row["mean_s_per_unit"])}, {term: float(row["sd_s_per_unit"])}
        for cpu, factor in sorted((paces if kernel == "dtrsm" else throttling).items()):
            lines += rule(kernel, scaled(mean, factor), scaled(deviation, factor), place_of(cpu))
        lines += rule(kernel, mean, deviation, [] if source == kernel else [f"# assumed: as {source}"])
    return lines


def cpu_of(row: Row) -> Cpu:
    return int(row["node"]) - 1, int(row["cpu"])


def model_of(row: Row) -> Terms:
    return {f"{kind}_{end}": float(row[f"{kind}_{end}"]) for kind in ("mean", "sd") for end in COLUMNS.values()}


def average(models: Iterable[Terms]) -> Terms:
    listed = list(models)
    return {column: fmean(model[column] for model in listed) for column in listed[0]}


def november_polynomials(data: Path, earlier: dict[Cpu, Terms]) -> dict[Cpu, Terms]:
    """These were fitted without a constant, so they keep the earlier one."""
    fits = defaultdict(list)
    for row in read(data / "dgemm_polynomial_2020-11.csv"):
        fits[cpu_of(row)].append(model_of(row))
    return {cpu: average(fits[cpu]) | {key: earlier[cpu][key] for key in ("mean_s", "sd_s")} for cpu in fits}


def seconds_per_cube(model: Terms, kind: str = "mean", side: int = 2048) -> float:
    squares = model[f"{kind}_s_per_mn"] + model[f"{kind}_s_per_mk"] + model[f"{kind}_s_per_nk"]
    return model[f"{kind}_s_per_mnk"] * side**3 + squares * side**2


def scaled(model: Terms, factor: float) -> Terms:
    return {column: value * factor for column, value in model.items()}


def dgemm_rules(models: dict[Cpu, Terms]) -> list[str]:
    def rule_of(model: Terms, place: list[str]) -> list[str]:
        mean, deviation = ({term: model[f"{kind}_{end}"] for term, end in COLUMNS.items()} for kind in ("mean", "sd"))
        return rule("dgemm", mean, deviation, place)

    lines = []
    for cpu, model in sorted(models.items()):
        lines += rule_of(model, place_of(cpu))
    return lines + rule_of(average(models.values()), ["# any added host: the mean"])


def daily(data: Path, days: tuple[str, str], value_of: Callable[[Row], float]) -> dict[Cpu, float]:
    """Each CPU's mean of a value, over its daily calibrations from the first day to the last."""
    values = defaultdict(list)
    for row in read(data / "dgemm_linear_daily.csv"):
        if days[0] <= row["date"] <= days[1]:
            values[cpu_of(row)].append(value_of(row))
    return {cpu: fmean(listed) for cpu, listed in values.items()}


def daily_slopes(data: Path, days: tuple[str, str]) -> dict[Cpu, float]:
    return daily(data, days, lambda row: float(row["mean_s_per_mnk"]))


def with_scatter_of_heat(data: Path, days: tuple[str, str], models: dict[Cpu, Terms]) -> dict[Cpu, Terms]:
    """An overheated CPU scatters like a sound one, plus what its daily calibrations show beyond theirs.

    Its own polynomial misses up to two thirds of that scatter in October, and would keep the rest after the repair.
    The daily deviations cannot be taken whole, since they include the misfit of a line that ignores a call's shape.
    """
    variances = daily(data, days, lambda row: (float(row["sd_s_per_mnk"]) / float(row["mean_s_per_mnk"])) ** 2)
    sound = [cpu for cpu in models if cpu[0] not in OVERHEATED]
    usual, usual_variance = average(models[cpu] for cpu in sound), fmean(variances[cpu] for cpu in sound)
    usual_deviation = seconds_per_cube(usual, "sd")
    result = dict(models)
    for cpu in models.keys() - sound:
        added = math.sqrt(max(variances[cpu] - usual_variance, 0)) * seconds_per_cube(models[cpu])
        factor = math.hypot(usual_deviation, added) / usual_deviation
        result[cpu] = models[cpu] | {f"sd_{end}": usual[f"sd_{end}"] * factor for end in COLUMNS.values()}
    return result


def variation(description: str, method: str) -> list[str]:
    header = [f"# {method}", "# Written by platforms/recipes/dahu.py from Tom Cornebize's measurements (MIT licence)."]
    return [*header, "format = 1", 'base = "dahu-2019-10"', f'description = "{description}"', "calibrated = true"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of measurements, which has dahu/ in it")
    parser.add_argument("--out", type=Path, default=PLATFORMS, help="where to write (default: platforms/)")
    options = parser.parse_args()
    data = options.data / "dahu"

    rows = read(data / "dgemm_polynomial_per_cpu.csv")
    october = {cpu_of(row): model_of(row) for row in rows if row["calibration"] == "2019-10"}
    before, after = daily_slopes(data, OCTOBER), daily_slopes(data, JANUARY)
    january = {cpu: scaled(model, after[cpu] / before[cpu]) for cpu, model in october.items()}
    october, january = with_scatter_of_heat(data, OCTOBER, october), with_scatter_of_heat(data, JANUARY, january)
    measured = november_polynomials(data, october)
    drift = fmean(seconds_per_cube(model) / seconds_per_cube(january[cpu]) for cpu, model in measured.items())
    june = {cpu: scaled(model, drift) for cpu, model in january.items()} | measured
    throttling = {cpu: before[cpu] / after[cpu] for cpu in october if cpu[0] in OVERHEATED}
    typical = seconds_per_cube(average(january.values()))

    def kernels(dgemm: dict[Cpu, Terms], throttling: dict[Cpu, float]) -> list[str]:
        paces = {cpu: seconds_per_cube(model) / typical for cpu, model in dgemm.items()}
        return [*minor_kernels(data, paces, throttling), *dgemm_rules(dgemm)]

    files = {
        "dahu-2019-10": [
            COMMON.rstrip(),
            *call_costs(data),
            *segments(data, "remote"),
            *segments(data, "loopback"),
            *kernels(october, throttling),
        ],
        "dahu-2020-01": [
            *variation(
                "Grid'5000's dahu in January 2020, with the cooling repaired",
                "Each CPU's dgemm of October 2019, scaled by how its daily calibrations changed from then to January.",
            ),
            *kernels(january, {}),
        ],
        "dahu-2020-06": [
            *variation(
                "Grid'5000's dahu in June 2020, after a change of BIOS",
                "Eight nodes were measured in November 2020. The others are assumed to have changed alike.",
            ),
            *kernels(june, {}),
        ],
    }
    for name, lines in files.items():
        (options.out / f"{name}.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
