#!/usr/bin/python3
"""How the cost of a run grows: plots HPL's against N and against ranks, and checks that none grows much faster than
its work.

The part "hpl" runs HPL to its end on stampede, with the input of the TOP500 run but for the grid and N. The part
"patterns" runs workloads.c, and "queues" runs queues.c, each at two sizes that are a factor of ten apart.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import long_queues
from benchmarks.costs import Emulator, parse_with_emulator, typical
from support import ROOT, hpl
from support.targets import meets

PARTS = ("hpl", "patterns", "queues")
# Ten times the work also outgrows a cache or two. A quadratic cost would grow a hundredfold.
LARGEST_GROWTH = 13
SIZES = (20_000, 50_000, 100_000, 200_000)
SIDES = (8, 16, 32)
CPU_LIMIT = 20
# A pattern, then the ranks and rounds of its smaller and its larger run.
PATTERNS = [
    ("pingpong", (2, 200_000), (2, 2_000_000)),
    ("allreduce", (1024, 5), (1024, 50)),
    ("allreduce", (1024, 10), (10_240, 10)),
    ("alltoall", (320, 1), (1012, 1)),
    ("waitany", (410, 1000), (4097, 1000)),
    ("wildcards", (410, 1000), (4097, 1000)),
    ("scattered", (10_000, 4), (10_000, 40)),
    ("allreduce", (10_000, 0), (100_000, 0)),
]


def grows_linearly(what, small, large, work, start_up=0):
    """`work` is how many times more the large run does. The growth is scaled to ten times the work."""
    if not (small.finished and large.finished):
        print(f"{what}: cut off after {CPU_LIMIT} s of CPU FAILED", flush=True)
        return False
    growth = (large.seconds - start_up) / (small.seconds - start_up) * 10 / work
    figures = f"{small.seconds:.3f} to {large.seconds:.3f} s, {small.megabytes:.0f} to {large.megabytes:.0f} MB"
    return meets(f"{what}: {figures}; ten times the work costs", growth, LARGEST_GROWTH, "times as much", ".1f")


def plot(runs, sizes, sides, path):
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    rows = figure.subplots(2, 2, sharex="col", sharey="row")
    for (by_size, by_ranks), name, label in zip(
        rows, ("seconds", "megabytes"), ("CPU (s)", "memory (MB)"), strict=True
    ):
        for side in sides:
            by_size.loglog(sizes, [getattr(runs[n, side], name) for n in sizes], "o-", label=f"{side**2:,} ranks")
        for n in sizes:
            costs = [getattr(runs[n, side], name) for side in sides]
            by_ranks.loglog([side**2 for side in sides], costs, "s-", label=f"N = {n:,}")
        by_size.set_ylabel(label)
    for top, bottom, label, ticks in zip(*rows, ("N", "ranks"), (sizes, [side**2 for side in sides]), strict=True):
        cheapest = runs[sizes[0], sides[0]].seconds
        top.loglog(ticks, [cheapest / 2 * tick / ticks[0] for tick in ticks], ":", color="0.4", label="linear growth")
        top.legend(fontsize="small")
        bottom.set_xlabel(label)
        bottom.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        bottom.set_xticks([], minor=True)
    for axes in rows.flat:
        axes.grid(color="0.9")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_yticks([], minor=True)
    figure.suptitle("What it costs to emulate HPL on stampede")
    figure.savefig(path, dpi=90)


def hpl_verdicts(emulator, sizes, sides, path):
    runs = {}
    for side in sides:
        for n in sizes:
            hpl_input = hpl.Input(sizes=(n,), grids=((side, side),))
            run = runs[n, side] = emulator.run_hpl(hpl_input, "--platform", "stampede")
            figures = (
                f"{run.seconds:.2f} s, {run.megabytes:.0f} MB, {run.seconds / run.messages * 1e6:.3f} us a message"
            )
            print(f"HPL, {side} x {side}, N = {n:,}: {run.messages:,} messages, {figures}", flush=True)
    plot(runs, sizes, sides, path)
    # Only a column of ranks factorizes a panel, so the work is counted in messages, which grow more slowly.
    large = runs[sizes[-1], sides[-1]]
    for what, small in [("N", runs[sizes[0], sides[-1]]), ("ranks", runs[sizes[-1], sides[0]])]:
        yield grows_linearly(f"HPL against {what}", small, large, large.messages / small.messages)


def start_up_seconds(emulator):
    return typical(
        lambda: emulator.run(2, "--compute", "ignore", emulator.compile("workloads.c"), "pingpong", 0)
    ).seconds


def timed(emulator, ranks, *arguments):
    return typical(lambda: emulator.run(ranks, "--compute", "ignore", *arguments, cpu_limit=CPU_LIMIT), seconds=0.5)


def pattern_verdicts(emulator):
    program, start_up = emulator.compile("workloads.c"), start_up_seconds(emulator)
    for pattern, *sizes in PATTERNS:
        small, large = (timed(emulator, ranks, "--fold-above", "512KiB", program, pattern, n) for ranks, n in sizes)
        (few_ranks, few_rounds), (ranks, rounds) = sizes
        change = f"{few_ranks:,} to {ranks:,} ranks" if ranks != few_ranks else f"{few_rounds:,} to {rounds:,} rounds"
        what = f"{pattern if rounds else 'start and finish'}, {change}"
        work = large.messages / small.messages if rounds and small.finished and large.finished else ranks / few_ranks
        yield grows_linearly(what, small, large, work, start_up)


def queue_verdicts(emulator, longest, cases):
    program, start_up = emulator.compile("queues.c"), start_up_seconds(emulator)

    def run(case, count):
        ranks, arguments = long_queues.ranks_and_arguments(case, count)
        return timed(emulator, ranks, program, *arguments)

    for case in cases:
        # A rank costs as much as ten messages or more.
        count = longest // 4 if case.startswith("sources") else longest
        small, large = run(case, count // 10), run(case, count)
        yield grows_linearly(f"{case}, {count // 10:,} to {count:,}", small, large, count / (count // 10), start_up)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of {', '.join(PARTS)}")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, metavar="N", help="of HPL's matrix")
    parser.add_argument("--sides", nargs="+", type=int, default=SIDES, metavar="P", help="of HPL's square grid")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/plots/cost.png")
    parser.add_argument("--queue", type=int, default=1_000_000, metavar="LENGTH", help="of the longest queues")
    parser.add_argument("--case", action="append", choices=long_queues.CASES, metavar="WORDS", help="only this queue")
    options = parse_with_emulator(parser)
    sizes, sides = sorted(set(options.sizes)), sorted(set(options.sides))
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}; the parts are {', '.join(PARTS)}")
    if len(sizes) < 2 or len(sides) < 2 or sizes[0] < 1 or sides[0] < 2:
        parser.error("--sizes needs two or more positive numbers, and --sides two or more from 2 on")
    if options.queue < 1000:
        parser.error("--queue must be at least 1000, or start-up hides the queues")
    if not options.plot.parent.is_dir():
        parser.error(f"there is no folder {options.plot.parent} for the plot")

    with tempfile.TemporaryDirectory() as folder:
        emulator = Emulator(options.emurun, options.emurun_options, Path(folder))
        parts = {
            "hpl": hpl_verdicts(emulator, sizes, sides, options.plot),
            "patterns": pattern_verdicts(emulator),
            "queues": queue_verdicts(emulator, options.queue, options.case or long_queues.CASES),
        }
        verdicts = [verdict for name in options.parts or PARTS for verdict in parts[name]]
    print(f"{sum(verdicts)} of {len(verdicts)} costs grow about linearly")
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
