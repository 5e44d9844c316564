#!/usr/bin/python3
"""Predicts every published run that calibrated no platform, prints the manual's table of errors, and plots them.

Finished runs are kept in the build folder for as long as their platform stays the same, so an interrupted validation
goes on where it stopped. Add --afresh after a change to emurun itself.
"""

import argparse
import hashlib
import pickle
import shutil
import sys
import tomllib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
sys.path.append(str(Path(__file__).resolve().parents[2] / "platforms/recipes"))  # last, as it has a dahu.py too

import dahu
import stackhpc_applications
from current import fit_machines
from descriptions import MACHINES
from emutools.fit.benchmarks.emulation import Emulator, by_run
from emutools.fit.benchmarks.judging import draw, errors_table, percentile

from support import BUILD, ROOT
from support.runs import EMURUN

STORE = BUILD / "machines/runs"
PARTS = ("collectives", "applications", "hpl")
# These have no rows to judge them, and carry the errors of the relative whose costs they take.
STAND_INS = {"archer": "isambard", "athena": "cirrus"}


def platform_of(name):
    shipped = ROOT / f"platforms/{name}.toml"
    return shipped if shipped.exists() else BUILD / f"machines/{name}.toml"


def without_errors(platform):
    return platform.read_text(encoding="utf-8").partition("\n[[errors]]")[0]


def emulate(name, run, timings):
    platform = platform_of(name)
    costs = [line for line in without_errors(platform).splitlines() if not line.startswith("#")]
    # Rules that do not ship are beside their platform.
    rules = tomllib.loads("\n".join(costs))["collectives"]["rules"]
    rule_file = platform.parent / rules if "/" in rules else ROOT / f"platforms/collectives/{rules}.toml"
    costs.append(tomllib.loads(rule_file.read_text(encoding="utf-8")))
    sizes = sorted({timing.size for timing in timings})
    kept = STORE / hashlib.sha256(repr((costs, run, sizes)).encode()).hexdigest()[:20]
    if not kept.exists():
        partial = kept.with_suffix(".partial")
        partial.write_bytes(pickle.dumps(Emulator(str(EMURUN)).emulate(platform, run, sizes)))
        partial.rename(kept)
    return pickle.loads(kept.read_bytes())


def collectives(data, names, jobs):
    judged = {}
    for name in names:
        by_workload = MACHINES[name].timings(data).judging
        runs = by_run(timing for timings in by_workload.values() for timing in timings)
        with ThreadPoolExecutor(jobs) as pool:
            outcomes = dict(zip(runs, pool.map(emulate, [name] * len(runs), runs, runs.values()), strict=True))
        for workload, timings in by_workload.items():
            groups = by_run(timings).items()
            judged[name, workload] = [each for run, members in groups for each in outcomes[run].comparisons(members)]
            print(f"{name}, {workload}: {percentile(judged[name, workload], 50):.1%}", file=sys.stderr)
    return judged


def table_row(machine, workload, comparisons):
    ranks = sorted(each.ranks for each in comparisons)
    cells = [f"`{machine}`" if (ROOT / f"platforms/{machine}.toml").exists() else machine, workload, len(comparisons)]
    cells.append(f"{ranks[0]:,}" + (f" to {ranks[-1]:,}" if ranks[-1] > ranks[0] else ""))
    errors = [percentile(comparisons, 50), fmean(abs(each.error) for each in comparisons), percentile(comparisons, 90)]
    cells += [f"{error:.1%}" for error in errors]
    cells.append(f"{median(each.error for each in comparisons):+.1%}".replace("-", "−"))
    return f"| {' | '.join(map(str, cells))} |"


def write_errors(judged):
    tables = defaultdict(str)
    for (machine, workload), comparisons in judged.items():
        tables[machine] += errors_table(workload, comparisons)
        for heir in (heir for heir, relative in STAND_INS.items() if relative == machine):
            tables[heir] += errors_table(f"{workload} on its relative {machine}", comparisons)
    for machine, text in tables.items():
        platform_of(machine).write_text(without_errors(platform_of(machine)) + text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of measurements, which has pico/ and uk-hpc/ in it")
    parser.add_argument("--part", action="append", choices=PARTS, help="may be repeated; all by default")
    parser.add_argument("--machine", action="append", choices=MACHINES, help="of the collectives; may be repeated")
    parser.add_argument("--jobs", type=int, default=1, help="runs of collectives at once")
    parser.add_argument("--afresh", action="store_true", help="forget the runs that were kept")
    parser.add_argument(
        "--write", action="store_true", help="put the errors into the platforms, and redraw the manual's plot"
    )
    options = parser.parse_args()
    if not (options.data / "pico").is_dir():
        parser.error(f"{options.data} has no pico/; name the folder of measurements")
    # HPL has platforms and a plot of its own.
    if options.write and (options.machine or not {"collectives", "applications"} <= set(options.part or PARTS)):
        parser.error("--write needs all the collectives and the applications, or platforms would lose some errors")

    if options.afresh:
        shutil.rmtree(STORE, ignore_errors=True)
    STORE.mkdir(parents=True, exist_ok=True)
    parts, judged = options.part or PARTS, {}
    if "collectives" in parts:
        names = options.machine or list(MACHINES)
        missing = [name for name in names if not platform_of(name).exists()]
        fit_machines(missing, options.data, Emulator(str(EMURUN)), BUILD / "machines", BUILD / "machines")
        judged |= collectives(options.data, names, options.jobs)
    if "applications" in parts:
        judged |= stackhpc_applications.comparisons(options.data, options.afresh)
    if "hpl" in parts:
        judged |= dahu.comparisons(options.data, options.afresh)

    print("| Machine | Workload | Runs | Ranks | Median | Mean | 90th percentile | Bias |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for (machine, workload), comparisons in judged.items():
        print(table_row(machine, workload, comparisons))
    plot = ROOT / "docs/plots/machines.png" if options.write else BUILD / "machines/machines.png"
    plot.write_bytes(draw({", ".join(key): comparisons for key, comparisons in judged.items() if key[1] != "HPL"}))
    print(f"Wrote {plot}", file=sys.stderr)
    if options.write:
        write_errors(judged)


if __name__ == "__main__":
    main()
