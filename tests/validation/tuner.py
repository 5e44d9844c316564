#!/usr/bin/python3
"""Judges emutune: its pick against real runs on Grid'5000's dahu, and its screening against whole emulations.

Runs are kept under the build folder, so an interrupted validation goes on where it stopped.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD, ROOT, hpl
from support.runs import EMURUN

TOLERANCE = 0.02
LONGEST_SCREENING = 120
KEYS = ("n", "nb", "p", "q", "bcast", "depth", "swap")
STORE = BUILD / "tuner"


def emutune(*options):
    command = [ROOT / "scripts/emutune", "--emurun", EMURUN, *options, hpl.xhpl()]
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def settings(row):
    return tuple(int(row[key]) for key in KEYS)


def verdict(passed):
    return "" if passed else " FAILED"


def dahu(options):
    rows = read_rows(options.data / "dahu/hpl_summary.csv")
    real = {settings(row): float(row["mean_time_s"]) for row in rows if row["campaign"] == "factorial_2020-01"}
    # The real runs had a threshold of NB, with which SWAP 2 repeats SWAP 1. They still count for the real best.
    listed = [KEYS, *(key for key in real if key[-1] != 2)]
    (STORE / "candidates.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in listed))
    variants = {"panel_factorizations": (1,), "recursive_factorizations": (2,), "column_major": False}
    hpl.Input(**variants, transposed_l1=True, transposed_u=True, equilibrate=True).write(STORE)
    machine = ["--platform", "dahu-2020-01", "--nodes", 32, "--memory", "192GiB"]
    search = ["--base", STORE / "HPL.dat", "--candidates", STORE / "candidates.csv"]
    print(emutune(*machine, *search, "--jobs", options.jobs, "--out", STORE / "dahu"))

    ranking = read_rows(STORE / "dahu/ranking.csv")
    for row in ranking:
        if row["full_seconds"] and row["screened_seconds"]:
            error = float(row["screened_seconds"]) / float(row["full_seconds"]) - 1
            print(f"{settings(row)}: screening is {error:+.2%} from the whole emulation")
    pick, best = settings(ranking[0]), min(real, key=real.get)
    loss = real[pick] / real[best] - 1
    close = sum(seconds <= real[best] * (1 + TOLERANCE) for seconds in real.values())
    print(f"The real best of {len(real)} is {best}, at {real[best]:.2f} s; {close} are within {TOLERANCE:.0%} of it")
    print(f"The pick {pick} really took {real[pick]:.2f} s: {loss:+.2%}{verdict(loss <= TOLERANCE)}")
    if options.plot:
        plot(ranking, real, options.plot)
    return loss <= TOLERANCE


def plot(ranking, real, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.add_subplot()
    places = range(len(ranking))
    best = min(real.values())
    axes.axhspan(best, best * (1 + TOLERANCE), color="0.9", label="within 2% of the real best")
    axes.plot(places, [real[settings(row)] for row in ranking], "x", color="black", label="measured on dahu")
    for column, label, style in (
        ("screened_seconds", "screened", {"ms": 4}),
        ("full_seconds", "emulated in full", {"ms": 9, "mfc": "none"}),
    ):
        axes.plot(places, [float(row[column] or "nan") for row in ranking], "o", label=label, **style)
    names = ("nb", "bcast", "depth", "swap")
    axes.set_xticks(places, ["\n".join(row[name] for name in names) for row in ranking], fontsize=8)
    corner = {"ha": "right", "va": "top", "fontsize": 8}
    axes.annotate("\n".join(names).upper(), (0, 0), (-4, -7), "axes fraction", "offset points", **corner)
    axes.set(xlabel="candidates, in emutune's order", ylabel="HPL's time (s)", xlim=(-0.7, len(ranking) - 0.3))
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=90)


def full_seconds(text):
    """From a number, a summary, or HPL's output."""
    if re.fullmatch(r"\d+(\.\d*)?", text):
        return float(text)
    content = Path(text).read_text()
    if content.startswith("{") and (summary := json.loads(content))["outcome"] == "finished":
        return summary["simulated_seconds"]
    if results := hpl.results(content):
        return results[0].seconds
    raise argparse.ArgumentTypeError(f"{text} is neither the summary nor the output of a finished run")


def screened(hpl_input, platform, jobs):
    """The prediction, and the seconds of wall clock and of CPU that it took."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hpl_input.write(folder)
        started = time.monotonic()
        table = emutune("--screen", folder / "HPL.dat", "--platform", platform, "--jobs", jobs, "--out", folder / "out")
        wall = time.monotonic() - started
        cpu = sum(json.loads(path.read_text())["cpu_seconds"] for path in folder.glob("out/runs/*/summary.json"))
    return float(table.split()[-1]), wall, cpu


def stampede(options):
    seconds, wall, cpu = screened(hpl.Input(sizes=(options.n,)), "stampede", options.jobs)
    quick = wall < LONGEST_SCREENING
    print(f"N = {options.n}: screened as {seconds:.2f} s, in {wall:.0f} s with {cpu:.0f} s of CPU{verdict(quick)}")
    if options.full is None:
        print("Its error is not judged; give a whole emulation with --full.")
        return quick
    error = seconds / options.full - 1
    print(f"The whole emulation gives {options.full:.2f} s: {error:+.2%}{verdict(abs(error) <= TOLERANCE)}")
    return quick and abs(error) <= TOLERANCE


def broadcasts(options):
    """Reports the screening's error for every broadcast and depth. There is no target for it."""
    for depth in (0, 1):
        for platform, order, block in (
            ("nominal", 50_000, 64),
            ("dahu-2019-10", 40_000, 64),
            ("stampede", 80_000, 128),
        ):
            errors = []
            for broadcast in hpl.BROADCASTS:
                hpl_input = hpl.Input((order,), (block,), ((5, 8),), broadcasts=(broadcast,), depths=(depth,))
                run = hpl.emulate(hpl.xhpl(), hpl_input, "--platform", platform, folder=STORE)
                errors.append(screened(hpl_input, platform, options.jobs)[0] / run.summary["simulated_seconds"] - 1)
            print(f"{platform}, DEPTH {depth}, BCAST 0 to 5:", *(f"{error:+.2%}" for error in errors), flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    checks = parser.add_subparsers(required=True)
    check = checks.add_parser("dahu", help="is the pick's real time within 2%% of the real best?")
    check.add_argument("data", type=Path, help="the folder of measurements, which has dahu/ in it")
    check.add_argument("--plot", type=Path, metavar="FILE.png")
    check.set_defaults(check=dahu)
    check = checks.add_parser("stampede", help="is its screening within 2%%, in under 2 minutes?")
    check.add_argument("--n", type=int, default=hpl.Input().sizes[0], help="another order than the TOP500 run's")
    check.add_argument("--full", type=full_seconds, help="a whole emulation: its seconds, summary or HPL's output")
    check.set_defaults(check=stampede)
    checks.add_parser("broadcasts", help="the screening's error on small cases").set_defaults(check=broadcasts)
    options = parser.parse_args()
    STORE.mkdir(parents=True, exist_ok=True)
    hpl.xhpl()
    return options.check(options)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
