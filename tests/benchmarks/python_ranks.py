#!/usr/bin/python3
"""What a rank of Python costs under emurun, beside a real process; see docs/how-to/python.md.

Each figure is the difference between two runs, so it leaves out what a job costs only once. The status is 1 if a rank
takes more memory, or more CPU time to start, than a real process does.
"""

import argparse
import json
import resource
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "validation"))

from mpi4py_builds import NAMES, Build, build_named

from support.runs import EMURUN, run

FEW_RANKS = 2

# It notes its CPU time before MPI_Init, in which a real rank spins until the others have come.
PROGRAM = """
import json, sys, time
import mpi4py
mpi4py.rc.initialize = False
import numpy
from mpi4py import MPI
start = time.process_time()
MPI.Init()
world = MPI.COMM_WORLD
own, other = numpy.ones(4), numpy.empty(4)
world.Barrier()
with open("/proc/self/smaps_rollup") as pages, open("/proc/self/status") as status:
    memory = sum(int(line.split()[1]) for line in [*pages, *status] if line.startswith(("Pss:", "VmPTE:")))
world.Barrier()
steps, began = int(sys.argv[1]), MPI.Wtime()
for _ in range(steps):
    world.Sendrecv(own, (world.rank + 1) % world.size, 0, other, (world.rank - 1) % world.size, 0)
facts = world.gather({"start": start, "memory": 1024 * memory, "step": (MPI.Wtime() - began) / max(steps, 1)})
if facts:
    print(json.dumps(facts))
MPI.Finalize()
"""
# The same, but for reading the memory: under emurun that takes longer the more ranks there are.
LIGHT_PROGRAM = PROGRAM.replace('"/proc/self/smaps_rollup"', '"/dev/null"')


@dataclass
class Job:
    ranks: list[dict[str, float]]
    cpu: float

    def total(self, fact: str) -> float:
        return sum(rank[fact] for rank in self.ranks)

    def mean(self, fact: str) -> float:
        return self.total(fact) / len(self.ranks)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def launch(build: Build, launcher: list[str], ranks: int, program: str, steps: int = 0) -> Job:
    before = cpu_of_children()
    with tempfile.TemporaryDirectory() as folder:
        result = run([*launcher, "-n", ranks, build.python, "-c", program, steps], folder, timeout=3600)
    return Job(json.loads(result.stdout), cpu_of_children() - before)


def compare(build: Build, ranks: int, real_ranks: int, steps: int) -> bool:
    few, many = (launch(build, build.mpiexec, count, PROGRAM) for count in (FEW_RANKS, real_ranks))
    real_memory = (many.total("memory") - few.total("memory")) / (real_ranks - FEW_RANKS)
    real_cpu = (many.cpu - few.cpu) / (real_ranks - FEW_RANKS)
    print(
        f"| {build.name} | real | {real_memory / 1e6:.1f} | {real_cpu * 1e3:.0f} | {few.mean('start') * 1e3:.0f} | | |"
    )

    met = True
    for mode in ("ignore", "measure"):
        emurun = [str(EMURUN), "--compute", mode]
        few, many = (launch(build, emurun, count, LIGHT_PROGRAM) for count in (FEW_RANKS, ranks))
        cpu = (many.cpu - few.cpu) / (ranks - FEW_RANKS)
        start = many.mean("start")
        # Every rank sees the memory of all.
        few, some = (launch(build, emurun, count, PROGRAM) for count in (FEW_RANKS, real_ranks))
        memory = (some.mean("memory") - few.mean("memory")) / (real_ranks - FEW_RANKS)
        ring = launch(build, emurun, real_ranks, PROGRAM, steps)
        step = (ring.cpu - some.cpu) / (real_ranks * steps)
        figures = f"{memory / 1e6:.1f} | {cpu * 1e3:.0f} | {start * 1e3:.0f} | {step * 1e6:.0f}"
        print(f"| {build.name} | --compute {mode} | {figures} | {ring.mean('step') * 1e6:.1f} |", flush=True)
        met = met and memory <= real_memory and cpu <= real_cpu
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", choices=NAMES, action="append", help="the default is the first two")
    parser.add_argument("--ranks", type=int, default=256, help="for the CPU time of emurun's start")
    parser.add_argument("--real-ranks", type=int, default=16, help="for all else")
    parser.add_argument("--steps", type=int, default=4000, help="of a ring, in which each rank waits once a step")
    options = parser.parse_args()
    print("| Build | Run | MB | CPU to start and end, ms | Until MPI_Init, ms | CPU a step, us | A step, us |")
    print("|---|---|--:|--:|--:|--:|--:|")
    builds = [build_named(name) for name in options.build or NAMES[:2]]
    results = [compare(build, options.ranks, options.real_ranks, options.steps) for build in builds]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
