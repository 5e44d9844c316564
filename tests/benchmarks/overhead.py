#!/usr/bin/env python3
"""What emurun adds to the CPU time of LULESH and LAMMPS on 512 ranks, which compute for real.

A program's own time is that of one rank's share outside emurun, times the ranks. That rank has no halo to pack and
keeps its caches, so the ratio is on the high side. Each time is the difference of two runs, which leaves out start-up.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.costs import Emulator, measure, parse_with_emulator, typical
from support.targets import meets
from validation import applications

SIDE = 8
STEPS = (2, 22)
LARGEST_RATIO = 1.3


def lulesh(options, _folder, _side, steps):
    return [applications.lulesh(options.programs), "-q", "-s", 20, "-i", steps]


def lammps(_options, folder, side, steps):
    script = applications.LENNARD_JONES.replace("0 20", f"0 {16 * side}").replace("run 200", f"run {steps}")
    (folder / "in.lj").write_text(script)
    return ["/usr/bin/lmp", "-in", "in.lj", "-log", "none", "-nocite"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="a folder with the tarball of LULESH 2.0")
    options = parse_with_emulator(parser)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        emulator = Emulator(options.emurun, options.emurun_options, folder)

        def is_cheap(command):
            alone = [typical(lambda n=n: measure(command(options, folder, 1, n), folder)) for n in STEPS]
            runs = [emulator.run(SIDE**3, "--platform", "archer2", *command(options, folder, SIDE, n)) for n in STEPS]
            own, emulated = (long.seconds - short.seconds for short, long in (alone, runs))
            what = f"{command.__name__}: {emulated:.1f} s against {own * SIDE**3:.1f} s of its own"
            return meets(what, emulated / (own * SIDE**3), LARGEST_RATIO, "times as much", ".2f")

        return all([is_cheap(lulesh), is_cheap(lammps)])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
