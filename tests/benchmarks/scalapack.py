#!/usr/bin/env python3
"""ScaLAPACK's Cholesky under the profile `scalapack`: what a large run costs, and how right a small one is."""

import argparse
import re
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD
from support.runs import emurun
from support.targets import meets

MAX_SECONDS = 600
MAX_BYTES = 2e9
MAX_ERROR = 0.05
PROFILE = ("--profile", "scalapack")


def cholesky(ranks, order, block, *options, folder):
    run = emurun(
        ranks, "--platform", "nominal", *options, BUILD / "examples/cholesky", order, block, folder=folder, timeout=3000
    )
    seconds = float(re.search(r"info=0 .*seconds=(\S+)", run.stdout)[1])
    cost = f"{run.summary['cpu_seconds']:.1f} s of CPU, {run.summary['peak_memory_bytes'] / 1e6:.0f} MB"
    print(f"{' '.join(options) or 'full'}: predicts {seconds:.4g} s with {run.summary['messages']:,} messages; {cost}")
    return seconds, run.summary


def scale(folder):
    _, summary = cholesky(1024, 200_000, 256, *PROFILE, folder=folder)
    fast = meets("CPU", summary["cpu_seconds"], MAX_SECONDS, "s", ".3g")
    return meets("peak memory", summary["peak_memory_bytes"] / 1e9, MAX_BYTES / 1e9, "GB", ".3g") and fast


def accuracy(ranks, order, repeats, folder):
    """The two kinds of run alternate, since the host's speed drifts."""
    ways = [(), (*PROFILE, "--kernels", "sample", "--compute", "measure")]
    pairs = [[cholesky(ranks, order, 256, *way, folder=folder)[0] for way in ways] for _ in range(repeats)]
    full, profiled = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"medians: {profiled:.4g} s with the profile, {full:.4g} s in full ({profiled / full - 1:+.1%})")
    return meets("error", 100 * abs(profiled / full - 1), 100 * MAX_ERROR, "%", ".3g")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["scale", "accuracy"])
    parser.add_argument("--order", type=int, default=20_000, help="of the matrix that is really factored")
    parser.add_argument("--ranks", type=int, default=4, help="that factor it")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scales = options.only == "accuracy" or scale(folder)
        accurate = options.only == "scale" or accuracy(options.ranks, options.order, options.repeats, folder)
    sys.exit(0 if scales and accurate else 1)


if __name__ == "__main__":
    main()
