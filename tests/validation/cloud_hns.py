#!/usr/bin/python3
"""Predicts LAMMPS's HNS on 3,072 to 24,576 ranks of AWS's EKS with emuscale. The smallest run sets the cores' speed.

The platform is that of its twin under Slurm, with interruptions that are fitted to EKS's own allreduces. What is learnt
is kept under the build folder. It needs 16 GB.
"""

import argparse
import csv
import json
import math
import sys
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import applications
from scale_model import Case, emuscale, write_inputs
from scipy.optimize import least_squares

from support import BUILD
from support.runs import emurun, run
from support.targets import meets

STORE = BUILD / "cloud-hns"
ENVIRONMENT = "aws-eks"
TWIN = "aws-parallel-cluster"
CELLS = (64, 64, 32)
# The charge solver needs more iterations in the first steps.
FIRST_STEPS, STEADY_STEPS, ALL_STEPS = 3, 4, 100
STAND_IN_RANKS, STAND_IN_ALLREDUCES = 128, 3000


def rows_of(data, name):
    with (data / "cloud" / name).open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if row["environment"] == ENVIRONMENT]


def medians(rows, column):
    by_ranks = defaultdict(list)
    for row in rows:
        by_ranks[int(row["ranks"])].append(float(row[column]))
    return {ranks: median(values) for ranks, values in sorted(by_ranks.items())}


def allreduce_seconds(ranks, count, *options):
    return float(emurun(ranks, "--compute", "ignore", *options, "./allreduce_loop", count, folder=STORE).stdout)


def fit_interruptions(data):
    """Thousands of allreduces on all the ranks would take hours. So fewer ranks stand in: their quiet allreduce takes
    as long, and they are interrupted as often in all."""
    run(["mpicc.mpich", "-O2", Path(__file__).with_name("allreduce_loop.c"), "-o", "allreduce_loop"], STORE)
    rows = [row for row in rows_of(data, "osu_allreduce.csv") if row["size_bytes"] in ("8", "16")]
    measured = medians(rows, "avg_us")
    quiet = {ranks: allreduce_seconds(ranks, 3, "--platform", TWIN) for ranks in measured}
    nominal = ("--platform", "nominal", "--network", "loggps", "-ppn", 1)
    per_latency = allreduce_seconds(STAND_IN_RANKS, 3, *nominal, "--set", "network.latency=1s")

    def misses(logarithms):
        length, interval = map(math.exp, logarithms)
        found = []
        for ranks, microseconds in measured.items():
            keys = {
                "network.latency": quiet[ranks] / per_latency,
                "hosts.noise.interruption": length,
                "hosts.noise.interval": interval * STAND_IN_RANKS / ranks,
            }
            options = [f"--set={key}={value}s" for key, value in keys.items()]
            found.append(
                math.log(
                    1e6 * allreduce_seconds(STAND_IN_RANKS, STAND_IN_ALLREDUCES, *nominal, *options) / microseconds
                )
            )
        return found

    # The steps of the differences must be larger than the scatter of the draws.
    fit = least_squares(misses, [math.log(3e-3), math.log(20)], diff_step=0.06, max_nfev=4)
    print("allreduces are missed by", ", ".join(f"{math.expm1(miss):+.0%}" for miss in fit.fun))
    return dict(zip(("interruption", "interval"), map(math.exp, fit.x), strict=True))


def case_for(grid):
    """Each rank has the real run's box. A side that holds no whole number of cells gets the axis of 3 ranks."""
    shares = [Fraction(cells, int(side)) for cells, side in zip(CELLS, grid.split("x"), strict=True)]
    longer = iter("xy")
    axes = [next(longer) if share.denominator == 1 else "z" for share in shares]

    def arguments(cells):
        sides = zip("xyz", cells, axes, strict=True)
        words = (
            f"-v {name} {{{axis}*{share.numerator}//{share.denominator}}} -v p{name} {{{axis}}}"
            for name, share, axis in sides
        )
        return "-in in.cloud -log none -nocite " + " ".join(words)

    return Case(arguments((1, 2, 1)), arguments(shares))


def loop_seconds(ranks, grid, options):
    learning = ("--learn-np", "27,36", "--platform", TWIN)
    summary = emuscale(ranks, case_for(grid), applications.lammps(), STORE, *learning, *options)
    scale = summary["scale"]
    spread = scale["spread_seconds"] / summary["simulated_seconds"]
    checks = f"check {scale['check']['error']:+.1%}, spread {spread:.1%}"
    print(f"{ranks} ranks took {summary['wall_seconds']:.0f} s; {checks}")
    # Each `run` has a barrier before its steps and one after them. One more ends the program.
    barriers = scale["barrier_seconds"][-5:]
    first, steady = barriers[1] - barriers[0], barriers[3] - barriers[2]
    return first + steady * (ALL_STEPS - FIRST_STEPS) / STEADY_STEPS


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of measurements, which has cloud/ in it")
    parser.add_argument("--quiet-hosts", action="store_true", help="leave the interruptions out")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    write_inputs(STORE)
    script = (STORE / "in.hns").read_text()
    script = script[: script.rindex("run ")] + f"run {FIRST_STEPS}\nrun {STEADY_STEPS} pre no\n"
    if not (STORE / "in.cloud").exists():
        (STORE / "in.cloud").write_text(script)
    if not (kept := STORE / "noise.json").exists():
        kept.write_text(json.dumps(fit_interruptions(options.data)))
    print("noise:", noise := {} if options.quiet_hosts else json.loads(kept.read_text()))

    rows = rows_of(options.data, "lammps.csv")
    measured, grids = medians(rows, "loop_s"), {int(row["ranks"]): row["grid"] for row in rows}

    def predict(ranks, speed):
        keys = {f"noise.{key}": f"{value}s" for key, value in noise.items()} | {"relative_speed": speed}
        return loop_seconds(ranks, grids[ranks], [f"--set=hosts.{key}={value}" for key, value in keys.items()])

    # Two runs give the line of the time over the cores' slowness.
    smallest, *larger = measured
    at_one, at_two = predict(smallest, 1), predict(smallest, 0.5)
    speed = 1 / (1 + (measured[smallest] - at_one) / (at_two - at_one))
    print(f"{smallest} ranks: {at_one:.1f} s against {measured[smallest]:.1f} s, so the speed is {speed:.3f}")
    verdicts = []
    for ranks in larger:
        seconds = predict(ranks, speed)
        print(f"{ranks} ranks: {seconds:.1f} s against {measured[ranks]:.1f} s")
        verdicts.append(meets("error", 100 * abs(seconds / measured[ranks] - 1), 15, "%", ".1f"))
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
