#!/usr/bin/env python3
"""The speed suite: CPU time, memory (PSS plus page tables) and microseconds a message, each against its limit.

Most limits are ratios: to the first release, which is built from git's history, and to SimGrid, which runs the same
source and needs Debian's libsimgrid-dev. Both run in the same go. Runs of under two seconds are repeated, and the
median counts.
"""

import argparse
import itertools
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import release, stampede
from benchmarks.costs import Emulator, parse_with_emulator, typical
from benchmarks.versus_simgrid import Contest, describe, is_faster
from support import BUILD, hpl
from support.targets import meets

TITLES = {
    "stampede": "HPL on stampede, 77 x 78, N = 3,875,000",
    "hpl": "HPL on stampede-cpu, 16 x 16, N = 200,000",
    "analyse": "the same with --analyse",
    "dahu": "HPL on dahu-2020-01, 32 x 32, NB = 128",
    "pingpong": "ping-pong of 8 bytes",
    "allreduce": "allreduce of 3 doubles, by SimGrid's default algorithm",
    "alltoall": "all-to-all of 64 KiB blocks, by a ring",
    "start": "start and finish",
    "master": "a master with 4,096 workers",
    "million": "one allreduce on a million ranks of fattree-l",
}
SIMGRID_ROWS = {"pingpong", "allreduce", "alltoall", "start"}
DAHU = hpl.Input(
    blocks=(128,),
    grids=((32, 32),),
    column_major=False,
    panel_factorizations=(1,),
    recursive_factorizations=(2,),
    swap_threshold=128,
    transposed_l1=True,
    transposed_u=True,
    equilibrate=True,
)
SMALL_HPL = (hpl.Input(sizes=(200_000,), grids=((16, 16),)), "--platform", "stampede-cpu")
SWAPS = ["binary-exchange", "long", "mixed"]


@dataclass
class Suite:
    emulator: Emulator
    options: argparse.Namespace

    @property
    def earlier(self):
        return replace(self.emulator, path=release.launcher_of(self.options.release))

    def beside_release(self, run, speedup, most_megabytes=None):
        runs = {"emurun": typical(lambda: run(self.emulator)), "release": typical(lambda: run(self.earlier))}
        for name, each in runs.items():
            cost = f"{each.seconds / each.messages * 1e6:9.3f} us for each of {each.messages:,} messages"
            print(f"{describe(name, each)} {cost}; simulated {each.summary['simulated_seconds']:.6g} s")
        yield is_faster(runs["emurun"].seconds, runs["release"].seconds, speedup, "s", exact=True)
        if most_megabytes:
            yield meets("  memory", runs["emurun"].megabytes, most_megabytes, "MB", ".0f")

    def hpl(self, hpl_input, *options):
        return self.beside_release(lambda emulator: emulator.run_hpl(hpl_input, *options), speedup=3)

    def analyse(self):
        plain, analysed = (
            typical(lambda flag=flag: self.emulator.run_hpl(*SMALL_HPL, *flag)) for flag in ((), ("--analyse",))
        )
        print(describe("plain", plain), describe("analysed", analysed), sep="\n")
        yield meets("  CPU time", analysed.seconds / plain.seconds, 2, "times", ".2f")
        change = analysed.summary["simulated_seconds"] - plain.summary["simulated_seconds"]
        yield meets("  prediction", abs(change), 0, "s off")

    def dahu(self):
        for broadcast, swap, depth in itertools.product(self.options.broadcasts, range(len(SWAPS)), (0, 1)):
            size = self.options.dahu_size
            print(f"N = {size:,}, broadcast {broadcast}, {SWAPS[swap]} swap, look-ahead {depth}", flush=True)
            hpl_input = replace(DAHU, sizes=(size,), broadcasts=(broadcast,), swap=swap, depths=(depth,))
            yield from self.hpl(hpl_input, "--platform", "dahu-2020-01", "-ppn", 32)

    def master(self, pattern):
        program = self.emulator.compile("workloads.c")
        start_up, run = (
            typical(lambda rounds=rounds: self.emulator.run(4097, "--compute", "ignore", program, pattern, rounds))
            for rounds in (0, 100)
        )
        each = (run.seconds - start_up.seconds) / run.messages * 1e6
        return meets(f"{describe(pattern, run)}, each message", each, 3, "us")

    def verdicts(self, row):
        contest = Contest(self.emulator, not self.options.no_peer, self.options.peer_cfg)
        match row:
            case "stampede":
                ours, theirs = (stampede.first_steps(each) for each in (self.emulator, self.earlier))
                yield is_faster(ours.seconds, theirs.seconds, 4, "s a step", exact=True)
                yield meets("  memory", ours.megabytes, stampede.MAX_MEGABYTES, "MB", ".0f")
            case "hpl":
                yield from self.hpl(*SMALL_HPL)
            case "analyse":
                yield from self.analyse()
            case "dahu":
                yield from self.dahu()
            case "pingpong":
                yield contest.messages(2, "pingpong", rounds=1_000_000, speedup=60)
            case "allreduce":
                yield contest.messages(4096, "allreduce", rounds=5, speedup=400)
            case "alltoall":
                yield contest.messages(256, "alltoall", rounds=16, speedup=60)
                yield contest.messages(1024, "alltoall", rounds=1, speedup=60)
            case "start":
                yield contest.start_and_finish(6006, speedup=20)
                yield contest.start_and_finish(65_536, speedup=20)
            case "master":
                yield from map(self.master, ["waitany", "wildcards"])
            case "million":
                words = ["--platform", "fattree-l", "--compute", "ignore", BUILD / "examples/allreduce", "--single"]
                yield from self.beside_release(lambda emulator: emulator.run(1_000_000, *words), 3, 5000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"by default all of {', '.join(TITLES)}")
    parser.add_argument("--release", default=release.FIRST_RELEASE, metavar="COMMIT", help="another to compare with")
    parser.add_argument("--dahu-size", type=int, default=20_000, metavar="N", help="of the matrix in the row dahu")
    parser.add_argument("--broadcasts", nargs="+", type=int, choices=hpl.BROADCASTS, default=hpl.BROADCASTS)
    parser.add_argument("--no-peer", action="store_true", help="do not run SimGrid, and so judge no ratio to it")
    parser.add_argument(
        "--peer-cfg", action="append", default=[], metavar="NAME:VALUE", help="change one of SimGrid's settings"
    )
    options = parse_with_emulator(parser)
    rows = options.rows or list(TITLES)
    if unknown := set(rows) - set(TITLES):
        parser.error(f"no such row: {', '.join(sorted(unknown))}; the rows are {', '.join(TITLES)}")
    has_ratios = bool(set(rows) & SIMGRID_ROWS)
    if has_ratios and not options.no_peer and shutil.which("smpirun") is None:
        parser.error("smpirun is missing; install libsimgrid-dev, or give --no-peer")

    missed = []
    with tempfile.TemporaryDirectory() as folder:
        suite = Suite(Emulator(options.emurun, options.emurun_options, Path(folder)), options)
        for row in rows:
            print(f"== {row}: {TITLES[row]}", flush=True)
            if False in list(suite.verdicts(row)):
                missed.append(row)
            print()
    unjudged = "; no ratio to SimGrid was judged" if has_ratios and options.no_peer else ""
    print(f"Limits missed: {', '.join(missed) or 'none'}{unjudged}")
    return not missed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
