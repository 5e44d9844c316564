#!/usr/bin/env python3
"""Compares the CPU time of a message in one program, built with each MPI library."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import ROOT
from support.libraries import compilers
from support.runs import emurun, run
from support.targets import meets

RUNS = 7
WORKLOADS = {"ping-pong": (2, "pingpong", 500_000), "allreduce": (256, "allreduce", 200, 8)}


def main():
    met = True
    with tempfile.TemporaryDirectory() as folder:
        programs = {name: Path(folder, name) for name in compilers()}
        for name, (compiler, *flags) in compilers().items():
            run([compiler, "-O2", f"-I{ROOT}", ROOT / "tests/benchmarks/workloads.c", *flags, "-o", name], folder)
        for title, (ranks, *arguments) in WORKLOADS.items():
            least = dict.fromkeys(programs, float("inf"))
            # In turns, so that a slow spell of the machine meets them all.
            for name in [*programs] * RUNS:
                options = ["--compute", "ignore", "--coll", "rules=mpich"]
                summary = emurun(ranks, *options, programs[name], *arguments, folder=folder).summary
                least[name] = min(least[name], 1e9 * summary["cpu_seconds"] / summary["messages"])
            for name, cost in least.items():
                met &= meets(f"{title}, {name}, {cost:.0f} ns", cost / least["mpich"], 1.1, "times MPICH's")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
