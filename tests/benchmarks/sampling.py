#!/usr/bin/env python3
"""How well and how fast --kernels sample predicts a full emulation of HPL.

Both take their times from this machine, so keep it otherwise idle. The full emulation holds the whole matrix:
3.2 GB at the default size. It leaves out the residual check, as the sampled runs do.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import hpl

MAX_ERROR = 0.05
MIN_SPEEDUP = 10


def emulate(name, hpl_input, *options):
    with tempfile.TemporaryDirectory() as folder:
        run = hpl.emulate(hpl.xhpl(), hpl_input, "--platform", "nominal", *options, folder=folder, timeout=3600)
    # HPL prints its rate with more digits than its time.
    [result], [size] = hpl.results(run.stdout), hpl_input.sizes
    seconds = (2 / 3 * size**3 + 3 / 2 * size**2) / (result.gflops * 1e9)
    cpu, memory = run.summary["cpu_seconds"], run.summary["peak_memory_bytes"]
    print(f"{name}: predicts {seconds:.3f} s, in {cpu:.1f} s of CPU and {memory / 1e6:.0f} MB", flush=True)
    return seconds, cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=20_000, help="HPL's N")
    parser.add_argument("--full", type=int, default=1, metavar="RUNS", help="full emulations, which are averaged")
    parser.add_argument("--sampled", type=int, default=3, metavar="RUNS", help="sampled runs, each of which is judged")
    arguments = parser.parse_args()
    hpl_input = hpl.Input(sizes=(arguments.size,), blocks=(256,), grids=((2, 2),), threshold=-16.0)

    # They alternate, as a machine's speed drifts.
    full, sampled = [], []
    for turn in range(max(arguments.full, arguments.sampled)):
        if turn < arguments.sampled:
            sampled.append(emulate("sampled", hpl_input, "--kernels", "sample"))
        if turn < arguments.full:
            full.append(emulate("full", hpl_input, "--profile", "none"))

    full_seconds, full_cpu = map(statistics.mean, zip(*full, strict=True))
    failures = 0
    for seconds, cpu in sampled:
        error, speedup = seconds / full_seconds - 1, full_cpu / cpu
        failed = abs(error) > MAX_ERROR or speedup < MIN_SPEEDUP
        failures += failed
        print(
            f"error {error:+.1%} (at most {MAX_ERROR:.0%}), {speedup:.1f} times faster (at least {MIN_SPEEDUP})"
            + (" FAILED" if failed else "")
        )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
