#!/usr/bin/python3
"""Holds what --analyse promises to second emulations, on HPL and the examples. It takes two minutes.

These programs were not built to have one bottleneck. Changes that need another program are left out.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD, hpl
from support.runs import emurun
from support.targets import meets

EXAMPLES = BUILD / "examples"
SKELETON = ("--compute", "ignore", "--fold-above", "16KiB")
GRID = ("--grid", "1440x720x64")
PLATFORMS = [("stampede", 1), ("dahu-2020-01", 16), ("default", 4)]


def programs():
    yield "transients", ("--compute", "ignore", EXAMPLES / "transients", "--steps", 100)
    yield "gyrokinetic", (*SKELETON, EXAMPLES / "gyrokinetic", "--nonblocking", "--imbalance", 20)
    yield "halo", (*SKELETON, EXAMPLES / "halo", *GRID)
    yield "transposition", (*SKELETON, EXAMPLES / "transposition", *GRID)


def runs(folder):
    for platform, ranks_per_host in PLATFORMS:
        place = ("--platform", platform, "-ppn", ranks_per_host)
        for name, command in programs():
            yield f"{name} on {platform}", (*place, *command)
    for name, broadcast, depth in [("HPL, long broadcast", 5, 0), ("HPL, ring with look-ahead", 1, 1)]:
        problem = hpl.Input(sizes=(20_000,), blocks=(128,), grids=((8, 8),), broadcasts=(broadcast,), depths=(depth,))
        problem.write(folder)
        for platform, ranks_per_host in PLATFORMS[:2]:
            yield f"{name} on {platform}", ("--platform", platform, "-ppn", ranks_per_host, hpl.xhpl())


def misses(command, folder):
    summary = emurun(64, "--analyse", *command, folder=folder).summary
    for change in summary["analysis"]["changes"]:
        if change["options"]:
            second = emurun(64, *change["options"], *command, folder=folder).summary["simulated_seconds"]
            promised, gained = (
                100 * gain / summary["simulated_seconds"]
                for gain in (change["gain_seconds"], summary["simulated_seconds"] - second)
            )
            yield f"{change['name']}: promised {promised:.1f}%, gained {gained:.1f}%", abs(promised - gained)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        verdicts = [
            meets(f"{title}; {what}; off by", miss, 5, "% of the run", ".1f")
            for title, command in runs(folder)
            for what, miss in misses(command, folder)
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
