#!/usr/bin/env python3
"""The speed suite: CPU time, memory (PSS plus page tables) and microseconds a message, each against its target.

HPL's targets are times. The other targets are ratios to SimGrid, which runs the same source in the same go and needs
Debian's libsimgrid-dev. Runs of under two seconds are repeated, and the median counts.
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import stampede
from benchmarks.costs import Emulator, parse_with_emulator
from benchmarks.versus_simgrid import Contest
from support import hpl
from support.targets import meets

TITLES = {
    "stampede": "HPL on stampede, 77 x 78, N = 3,875,000",
    "hpl": "HPL on stampede-cpu, 16 x 16, N = 200,000",
    "dahu": "HPL on dahu-2020-01, 32 x 32, N = 250,000, NB = 128, with look-ahead",
    "pingpong": "ping-pong of 8 bytes",
    "allreduce": "allreduce of 3 doubles, by SimGrid's default algorithm",
    "alltoall": "all-to-all of 64 KiB blocks, by a ring",
    "start": "start and finish",
}
HPL_ROWS = {"stampede", "hpl", "dahu"}
# What SimGrid 3.32 took for the row "hpl", with a patched HPL that is not rerun here.
SIMGRID_HPL_SECONDS = 336
DAHU = hpl.Input(
    sizes=(250_000,),
    blocks=(128,),
    grids=((32, 32),),
    column_major=False,
    panel_factorizations=(1,),
    recursive_factorizations=(2,),
    broadcasts=(2,),
    depths=(1,),
    swap_threshold=128,
    transposed_l1=True,
    transposed_u=True,
    equilibrate=True,
)


def hpl_within(limit, emulator, hpl_input, *options):
    run = emulator.run_hpl(hpl_input, *options)
    [result] = hpl.results(run.stdout)
    each = run.seconds / run.messages * 1e6
    print(
        f"  {run.messages:,} messages, {each:.3f} us a message, {run.megabytes:.0f} MB; HPL reports {result.seconds} s"
    )
    return meets("  CPU", run.seconds, limit, "s", ".2f")


def verdicts(row, emulator, options):
    contest = Contest(emulator, not options.no_peer, options.peer_cfg)
    match row:
        case "stampede":
            yield stampede.complete_run(emulator) if options.complete else stampede.first_steps(emulator)
        case "hpl":
            hpl_input = hpl.Input(sizes=(200_000,), grids=((16, 16),))
            yield hpl_within(SIMGRID_HPL_SECONDS / 50, emulator, hpl_input, "--platform", "stampede-cpu")
        case "dahu":
            for swap, name in enumerate(["binary-exchange", "long"]):
                print(f"{name} swap", flush=True)
                yield hpl_within(120, emulator, replace(DAHU, swap=swap), "--platform", "dahu-2020-01", "-ppn", 32)
        case "pingpong":
            yield contest.messages(2, "pingpong", rounds=1_000_000, speedup=40)
        case "allreduce":
            yield contest.messages(4096, "allreduce", rounds=5, speedup=30)
        case "alltoall":
            yield contest.messages(256, "alltoall", rounds=16, speedup=15)
            yield contest.messages(1024, "alltoall", rounds=1, speedup=15)
        case "start":
            yield contest.start_and_finish(6006, speedup=20)
            yield contest.start_and_finish(65_536, speedup=20)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"by default all of {', '.join(TITLES)}")
    parser.add_argument("--complete", action="store_true", help="run Stampede to its end, instead of extrapolating")
    parser.add_argument("--no-peer", action="store_true", help="do not run SimGrid, and so judge no ratio")
    parser.add_argument(
        "--peer-cfg", action="append", default=[], metavar="NAME:VALUE", help="change one of SimGrid's settings"
    )
    options = parse_with_emulator(parser)
    rows = options.rows or list(TITLES)
    if unknown := set(rows) - set(TITLES):
        parser.error(f"no such row: {', '.join(sorted(unknown))}; the rows are {', '.join(TITLES)}")
    has_ratios = bool(set(rows) - HPL_ROWS)
    if has_ratios and not options.no_peer and shutil.which("smpirun") is None:
        parser.error("smpirun is missing; install libsimgrid-dev, or give --no-peer")

    missed = []
    with tempfile.TemporaryDirectory() as folder:
        emulator = Emulator(options.emurun, options.emurun_options, Path(folder))
        for row in rows:
            print(f"== {row}: {TITLES[row]}", flush=True)
            if False in list(verdicts(row, emulator, options)):
                missed.append(row)
            print()
    unjudged = "; without SimGrid, no ratio was judged" if has_ratios and options.no_peer else ""
    print(f"Targets missed: {', '.join(missed) or 'none'}{unjudged}")
    return not missed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
