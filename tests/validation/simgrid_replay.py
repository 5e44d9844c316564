#!/usr/bin/env python3
"""Records traces with SimGrid's smpirun, and compares its replay of them with emureplay's.

Prints both times for each machine and pattern, and fails if any two differ by more than 2%.
Needs Debian's libsimgrid-dev, and a built emurun.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from simgrid import ROOT, TOLERANCE, WITHOUT_TCP, Machine, machines, output_of, write_inputs

MACHINES = ["flat", "flat-backbone", "flat-overheads", "fat-tree", "torus-odd"]
CASES = [f"{pattern}:{size}" for pattern in ("ring", "alltoall", "bcast") for size in (1024, 1048576)]
ALGORITHMS = {"smpi/alltoall": "ring", "smpi/bcast": "binomial_tree"}
PROGRAM = r"""
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size, count = atoi(strchr(argv[1], ':') + 1) / 8;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double *out = SMPI_SHARED_MALLOC(8L * count * size), *in = SMPI_SHARED_MALLOC(8L * count * size);
  for (int step = 0; step < 20; ++step) {
    MPI_Request requests[2];
    if (argv[1][0] == 'r') {
      MPI_Irecv(in, count, MPI_DOUBLE, (rank + size - 1) % size, step, MPI_COMM_WORLD, &requests[0]);
      MPI_Isend(out, count, MPI_DOUBLE, (rank + 1) % size, step, MPI_COMM_WORLD, &requests[1]);
      MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
      MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    if (argv[1][0] == 'a') MPI_Alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, MPI_COMM_WORLD);
    if (argv[1][0] == 'b') MPI_Bcast(out, count, MPI_DOUBLE, step % size, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
"""


def compare(machine: Machine, case: str, build: Path, folder: Path) -> tuple[float, float]:
    """SimGrid's time and emureplay's. The trace's computation is what SimGrid measured between the calls."""
    settings = WITHOUT_TCP | machine.settings | ALGORITHMS | {"smpi/host-speed": "1Gf"}
    write_inputs(machine, settings, folder)
    ranks = ["-np", str(len(machine.hosts))]
    smpirun = ["smpirun", *ranks, "-platform", "platform.xml", "-hostfile", "hosts"]
    output_of([*smpirun, "-trace-ti", "--cfg=tracing/filename:trace.txt", "./program", case], folder)
    replay = [*smpirun, "--cfg=smpi/simulate-computation:yes", "-replay", "trace.txt"]
    log = subprocess.run(replay, cwd=folder, capture_output=True, text=True, timeout=600).stderr
    if not (theirs := re.search(r"Simulation time (\S+)", log)):
        sys.exit(f"smpirun -replay failed:\n{log[-3000:]}")
    ours = ["--platform", "platform.xml", "--hostfile", "hosts", "--summary", "summary.json"]
    output_of([build / "emurun", *ranks, *ours, build / "replay/emureplay", "trace.txt"], folder)
    return float(theirs[1]), json.loads((folder / "summary.json").read_text())["simulated_seconds"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    build = parser.parse_args().build.resolve()
    if shutil.which("smpirun") is None:
        parser.error("smpirun is missing; install libsimgrid-dev")

    worst = 0.0
    print(f"{'machine':<19}{'pattern':<23}{'SimGrid, us':>14}{'emurun, us':>14}{'difference':>12}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "program.c").write_text(PROGRAM)
        output_of(["smpicc", "-O1", "program.c", "-o", "program"], folder)
        for name in MACHINES:
            for case in CASES:
                theirs, ours = compare(machines()[name], case, build, folder)
                worst = max(worst, abs(ours / theirs - 1))
                print(f"{name:<19}{case:<23}{theirs * 1e6:14.0f}{ours * 1e6:14.0f}{ours / theirs - 1:+12.3%}")
    print(f"\nLargest difference: {worst:.3%}")
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
