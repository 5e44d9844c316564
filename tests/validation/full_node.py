#!/usr/bin/python3
"""Predicts how much slower a rank of HPC Challenge gets on a full node; see docs/explanation/accuracy.md.

Each node is described by its STREAM triad and its DGEMM, on one rank and on all, and by the maker's size of its
caches. The FFT and RandomAccess judge that. It takes about five minutes and 12 GB. The status is 1 if a mean misses.
"""

import argparse
import csv
import re
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from one_machine import build_hpcc

from support.runs import emurun
from support.targets import meets

# By system: MiB of the second level of cache for each core, and of the third for each socket.
CACHES = {"cirrus": (0.25, 45), "peta4": (1, 22), "tesseract": (1, 16.5), "thomas": (0.25, 30)}
# The benchmark's name in HPCC, its figure there, our columns, the MiB for each rank, and the bound in percent.
BENCHMARKS = [
    ("FFT", "FFT_Gflops", "fft_gflops", 320, 15),
    ("RandomAccess", "RandomAccess_GUPs", "ra_gups", 160, 30),
]


def rows_by_system(path):
    with open(path, newline="") as file:
        return {row["system"]: row for row in csv.DictReader(file) if row.get("input", "large") == "large"}


def describe(system, hardware, stream):
    sockets, cores = int(hardware["sockets"]), int(stream["ranks"])
    second, third = CACHES[system]
    return f"""format = 1
base = "default"
[hosts]
slots = {cores}
cores = {cores}
sockets = {sockets}
cache = "{cores * second + sockets * third} MiB"
memory_bandwidth = "{cores * float(stream["star_triad_gb_per_s"])} GB/s"
core_bandwidth = "{stream["single_triad_gb_per_s"]} GB/s"
boost = {float(stream["single_dgemm_gflops"]) / float(stream["star_dgemm_gflops"])}
"""


def speed_of_rank(folder, ranks, name, figure, megabytes):
    (folder / "hpccmemf.txt").write_text(f"Process={megabytes}\n")
    report = folder / "hpccoutf.txt"
    report.unlink(missing_ok=True)
    emurun(ranks, "--platform", "node.toml", "--profile", "none", build_hpcc([f"Star{name}"]), folder=folder)
    return float(re.search(rf"^Star{figure}=(\S+)$", report.read_text(), re.MULTILINE)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of measurements, which has uk-hpc/ in it")
    parser.add_argument("--only", choices=[benchmark[0] for benchmark in BENCHMARKS])
    options = parser.parse_args()
    hardware, streams, measured = (
        rows_by_system(options.data / "uk-hpc" / f"{name}.csv")
        for name in ("hardware", "hpcc_stream_dgemm", "hpcc_other")
    )
    verdicts = []
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work)
        for name, figure, column, megabytes, bound in BENCHMARKS:
            if options.only not in (None, name):
                continue
            errors = []
            for system in CACHES:
                (folder / "node.toml").write_text(describe(system, hardware[system], streams[system]))
                alone = statistics.median(speed_of_rank(folder, 1, name, figure, megabytes) for _ in range(3))
                predicted = speed_of_rank(folder, int(streams[system]["ranks"]), name, figure, megabytes) / alone
                real = float(measured[system][f"star_{column}"]) / float(measured[system][f"single_{column}"])
                errors.append(100 * (predicted / real - 1))
                print(f"{name} on {system}: real {real:.3f}, predicted {predicted:.3f}, {errors[-1]:+.1f}%", flush=True)
            verdicts.append(meets(f"{name}, mean error", statistics.mean(map(abs, errors)), bound, "%", ".1f"))
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
