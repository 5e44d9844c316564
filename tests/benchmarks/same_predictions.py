#!/usr/bin/env python3
"""Checks that two builds of emurun predict exactly the same, on small and varied runs with --compute ignore.

Run it after tuning: it fails unless the simulated time, the number of messages and their digest are identical.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import long_queues
from benchmarks.costs import Emulator, executable
from benchmarks.speed import DAHU
from support import BUILD, ROOT, hpl

KEYS = ("simulated_seconds", "messages", "message_digest")
ON_STAMPEDE = hpl.Input(sizes=(12_000,), blocks=(512,), grids=((5, 6),))
ON_DAHU = replace(DAHU, sizes=(4000,), grids=((8, 9),))
HPL_CASES = [
    (ON_STAMPEDE, "--platform stampede"),
    (replace(ON_STAMPEDE, broadcasts=(0, 3), depths=(1,), swap=1), "--platform stampede"),
    (replace(ON_STAMPEDE, broadcasts=(1, 4), depths=(2,), swap=2), "--platform stampede-cpu --seed 7"),
    (replace(ON_STAMPEDE, broadcasts=(2,), depths=(1,)), "--platform stampede --network loggps"),
    (replace(ON_STAMPEDE, grids=((3, 14),)), "--platform stampede --network fluid"),
    (hpl.Input(sizes=(200_000,), grids=((23, 24),)), "--platform stampede --stop-at 0.6"),
    (ON_DAHU, "--platform dahu-2020-01 -ppn 32"),
    (replace(ON_DAHU, broadcasts=(1,), swap=1), "--platform dahu-2019-10 -ppn 32"),
    (replace(ON_DAHU, broadcasts=(4,), depths=(0,), grids=((3, 16),)), "--platform dahu-2020-06 -ppn 16"),
]
TRANSPOSITION = "--fold-above 16KiB {transposition} --grid 600x400x32"
HALO = "--fold-above 16KiB {halo} --grid 600x400x32 --width 45"
PROGRAM_CASES = [
    (150, f"--platform fattree-m {TRANSPOSITION}"),
    (100, f"--platform torus-m {TRANSPOSITION}"),
    (100, f"--platform torus-m --batch-sharing 2% --coll alltoallv=ring:4 {TRANSPOSITION}"),
    (400, f"--platform dragonfly-mm {TRANSPOSITION}"),
    (64, f"--platform graphene {TRANSPOSITION}"),
    (64, f"--platform graphene --network loggps --coll rules=openmpi {TRANSPOSITION}"),
    (96, f"--platform graphene --network fluid {HALO}"),
    (48, f"--platform infiniband-qdr {HALO}"),
    (8, "--platform {sites} {halo} --grid 60x40x8 --width 5 --check"),
    (300, "--platform dragonfly-sl {allreduce}"),
    (100, "--platform dahu-2020-01 --coll allreduce=recursive:4 {allreduce}"),
    (2, "--platform graphene {workloads} pingpong 1000"),
    (48, "--platform stampede --fold-above 1MiB {workloads} alltoall 2"),
    (200, "--coll allreduce=reduce_bcast --coll reduce=chain:199 {workloads} allreduce 3"),
]


def cases(emulator):
    """Yields a title, the ranks and emurun's other arguments, once the run's input is in the folder."""
    for each, options in HPL_CASES:
        each.write(emulator.folder)
        choices = f"BCAST {','.join(map(str, each.broadcasts))} DEPTH {each.depths[0]} SWAP {each.swap}"
        yield f"{options} xhpl {choices}", each.ranks, [*options.split(), hpl.xhpl()]

    paths = {name: BUILD / "examples" / name for name in ("transposition", "halo", "allreduce")}
    paths |= {"workloads": emulator.compile("workloads.c"), "sites": ROOT / "tests/launcher/sites.xml"}
    names = {name: path.name for name, path in paths.items()}
    for ranks, line in PROGRAM_CASES:
        yield line.format(**names), ranks, [word.format(**paths) for word in line.split()]

    for case in long_queues.CASES:
        ranks, arguments = long_queues.ranks_and_arguments(case, 100)
        # This platform charges for sending and receiving, so the order of matching shows in the time.
        yield f"queues {case}", ranks, ["--platform", "graphene", emulator.compile("queues.c"), *arguments]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=executable, metavar="OLD_EMURUN")
    parser.add_argument("new", type=executable, metavar="NEW_EMURUN")
    options = parser.parse_args()
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        emulators = [Emulator(path, ["--compute", "ignore"], Path(folder)) for path in (options.old, options.new)]
        for title, ranks, arguments in cases(emulators[0]):
            old, new = (emulator.run(ranks, *arguments).summary for emulator in emulators)
            changes = [f"  {key}: {old[key]} became {new[key]}" for key in KEYS if old[key] != new[key]]
            line = f"{'DIFFERENT' if changes else 'same':<9} {old['messages']:9,} messages  -np {ranks} {title}"
            print(line, *changes, sep="\n", flush=True)
            verdicts.append(not changes)
    print(f"{sum(verdicts)} of {len(verdicts)} predictions are the same")
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
