#!/usr/bin/python3
"""Runs Debian's applications on 64 ranks, under emurun and under Open MPI, and compares their results."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.open_mpi_programs import APPLICATIONS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(APPLICATIONS)} (default: all)")
    parser.add_argument("--compute", default="measure", help="as emurun's; `ignore` is faster (default: measure)")
    options = parser.parse_args()
    names = options.names or list(APPLICATIONS)
    if unknown := set(names) - APPLICATIONS.keys():
        parser.error(f"there is no application named {unknown.pop()}")
    missing = [name for name in names if not shutil.which(APPLICATIONS[name].command[0])]
    if packages := [package for name in missing for package in APPLICATIONS[name].packages]:
        parser.error(f"install these first: apt-get install {' '.join(packages)}")

    print("| Application | Numbers compared | Largest difference | Allowed | Messages | emurun's CPU time |")
    print("|---|--:|--:|--:|--:|--:|")
    all_agree = True
    for name in names:
        application = APPLICATIONS[name]
        with tempfile.TemporaryDirectory() as folder:
            count, difference, emulation = application.compare(Path(folder), "--compute", options.compute)
        summary = emulation.summary
        cells = [name, count, f"{difference:.0e}", f"{application.tolerance:.0e}", f"{summary['messages']:,}"]
        print(f"| {' | '.join(map(str, cells))} | {summary['cpu_seconds']:.0f} s |", flush=True)
        all_agree &= difference <= application.tolerance
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
