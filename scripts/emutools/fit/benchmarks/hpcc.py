"""Reads the summaries in HPC Challenge's hpccoutf.txt.

Its rings are not read. They give the better of MPI_Sendrecv and of four requests at once, and do not say which.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from emutools.fit.benchmarks.findings import Findings, Line
from emutools.fit.benchmarks.results import Timing

NAME = "HPC Challenge"
BANNER = re.compile(r"This is the DARPA/DOE HPC Challenge Benchmark|Begin of Summary section")
UNKNOWN = "messages of other sizes than 8 and 2,000,000 bytes, collectives, the topology, or kernels other than dgemm"

FIGURE = re.compile(r"\s*(\w+)=(\d{1,15}(?:\.\d+)?(?:e[-+]\d\d)?)")  # a test that did not run has -1
STRIDE = re.compile(r"\s*stride for latency += +(\d{1,9})")  # first for the latency, then for the bandwidth
SHORT, LONG = 8, 2_000_000  # bytes
TRIAD_BYTES = 3 * 8  # for each element
SMALLEST_DGEMM = 1000  # below this order, start-up and the other ranks' tests weigh on the figure
MANY_HOSTS = 8


def read_stream(found: Findings, figures: Mapping[str, float], each: int | None) -> None:
    size, threads = TRIAD_BYTES * int(figures["STREAM_VectorSize"]), int(figures["STREAM_Threads"]) or 1
    remedy = "Raise N in hpccinf.txt"
    if triad := figures["SingleSTREAM_Triad"]:
        if threads > 1:
            found.leave_out("SingleSTREAM", "a rank had several threads")
        elif found.exceeds_caches("SingleSTREAM", size, 1, remedy):
            found.figures.append(("core_bandwidth", 1, triad * 1e9))
    if not each or not (triad := figures["StarSTREAM_Triad"]):
        return
    if (cores := each * threads) > 1 and found.exceeds_caches("StarSTREAM", size * each, cores, remedy):
        found.figures.append(("memory_bandwidth", cores, triad * 1e9 * each))


def read_dgemm(found: Findings, figures: Mapping[str, float], each: int | None) -> None:
    if figures["STREAM_Threads"] > 1:
        return found.leave_out("DGEMM", "a rank had several threads")
    if 0 < figures["DGEMM_N"] < SMALLEST_DGEMM:
        reason = f"matrices of order {figures['DGEMM_N']:.0f} are too small"
        return found.leave_out("DGEMM", f"{reason}. Raise N in hpccinf.txt until DGEMM_N is {SMALLEST_DGEMM} or more")
    if lone := figures["SingleDGEMM_Gflops"]:
        found.figures.append(("lone_dgemm", 1, lone * 1e9))
    if (full := figures["StarDGEMM_Gflops"]) and each and each > 1:
        found.figures.append(("full_dgemm", each, full * 1e9))


def read_pingpong(found: Findings, figures: Mapping[str, float], hosts: int, each: int, strides: list[int]) -> None:
    latency = [figures[f"{which}PingPongLatency_usec"] * 1e-6 for which in ("Min", "Avg", "Max")]
    bandwidth = [figures[f"{which}PingPongBandwidth_GBytes"] * 1e9 for which in ("Max", "Avg", "Min")]
    transfer = [LONG / rate if rate else 0 for rate in bandwidth]
    for size, (best, mean, worst), stride in zip((SHORT, LONG), (latency, transfer), [*strides, 1, 1], strict=False):
        # A large job times only the ranks at multiples of a stride, of which no two may share a host.
        if stride < each:
            found.timings.append(Timing("pingpong", 1, 2, size, best))
        # The slowest of many pairs is an unlucky one, while hardly any of them share a host.
        if hosts > 1:
            found.timings.append(Timing("pingpong", 2, 2, size, mean if hosts >= MANY_HOSTS or each == 1 else worst))


def read_summary(found: Findings, lines: Sequence[Line], strides: list[int]) -> None:
    name = f"the summary at line {lines[0].number}"
    end = next((index for index, line in enumerate(lines) if "End of Summary section" in line.text), None)
    figures = defaultdict(float, {m[1]: float(m[2]) for line in lines[:end] if (m := FIGURE.fullmatch(line.text))})
    if end is None or not (ranks := int(figures["CommWorldProcs"])):
        return found.leave_out(name, "it is cut short")
    if not figures["Success"]:
        return found.leave_out(name, "the run failed its own checks")
    each = found.ranks_per_host(ranks, lines[0])
    read_stream(found, figures, each)
    read_dgemm(found, figures, each)
    if each:
        read_pingpong(found, figures, ranks // each, each, strides)
    else:
        reason = f"the file does not say where its {ranks} ranks ran. Put --ppn N (the ranks on each host) before it"
        found.leave_out("the ping-pong, StarSTREAM and StarDGEMM", reason)


def read(found: Findings, runs: Sequence[Sequence[Line]]) -> None:
    """A run comes in two parts: its report, and then its summary."""
    strides: list[int] = []
    for index, lines in enumerate(runs):
        if "Summary" in lines[0].text:
            read_summary(found, lines, strides)
        elif index + 1 == len(runs) or "Summary" not in runs[index + 1][0].text:
            found.leave_out(f"the run at line {lines[0].number}", "it ended before its summary")
        strides = [int(stride[1]) for line in lines if (stride := STRIDE.match(line.text))]
