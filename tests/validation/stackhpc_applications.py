#!/usr/bin/python3
"""Predicts StackHPC's runs of OpenFOAM and GROMACS on CSD3, with the run on one node to set the cores' speed.

Inputs and finished runs are kept under the build folder, so an interrupted validation goes on where it stopped. After
a change to the emulator or the platform, give --afresh. The status is 1 if a case misses by over 10% in the mean.
"""

import argparse
import csv
import json
import shutil
import sys
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from emutools.fit.benchmarks.judging import Comparison

from support import BUILD
from support.stackhpc_cases import CASES, RealRun

MEASUREMENTS = "stackhpc/applications.csv"
PLATFORM = "csd3-ib"
MOST_RANKS = 448
LARGEST_MEAN_ERROR = 0.10
STORE = BUILD / "stackhpc"


def read_runs(data: Path, name: str) -> list[RealRun]:
    with (data / MEASUREMENTS).open(encoding="utf-8-sig", newline="") as file:
        runs = [
            RealRun(
                int(row["nodes"]),
                int(row["ranks"]),
                int(row["steps"]),
                float(row["time_s"]),
                dict(pair.split("=") for pair in row["detail"].split()),
            )
            for row in csv.DictReader(file)
            if (row["system"], row["fabric"], f"{row['application']} {row['case']}") == ("csd3", "ib", name)
        ]
    return sorted(runs, key=lambda real: real.ranks)


def inputs_of(name: str) -> Path:
    folder = STORE / name.replace(" ", "-")
    if not folder.exists():
        print(f"{name}: making the inputs", flush=True)
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        CASES[name].prepare(partial)
        partial.rename(folder)
    return folder


def kept_runs(name: str, platform: str) -> Path:
    return STORE / "runs" / Path(platform).stem / name.replace(" ", "-")


def compare(name: str, real: RealRun, platform: str, speed: float) -> Comparison:
    kept = kept_runs(name, platform) / f"{real.ranks}-at-{speed}.json"
    if not kept.exists():
        options = ["--platform", platform, "--set", f"hosts.relative_speed={speed}"]
        step, run = CASES[name].emulate(real, inputs_of(name), options)
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(".partial")
        partial.write_text(json.dumps({"step": step, "summary": run.summary, "output": run.stdout + run.stderr}))
        partial.rename(kept)
    result = json.loads(kept.read_text())
    steps, seconds = CASES[name].steady_part(real)
    summary = result["summary"]
    comparison = Comparison(
        name, real.ranks, real.ranks // real.nodes, summary["largest_message_bytes"], steps * result["step"], seconds
    )
    print(
        f"{name} on {real.ranks} ranks at a speed of {speed}: {1e3 * result['step']:.4g} ms a step against "
        f"{1e3 * seconds / steps:.4g}, {comparison.error:+.1%}; "
        f"in {summary['cpu_seconds']:.0f} s of CPU and {summary['peak_memory_bytes'] / 2**30:.1f} GiB",
        flush=True,
    )
    for warning in summary["warnings"]:
        print(f"  {warning}")
    return comparison


def find_speed(name: str, smallest: RealRun, platform: str) -> float:
    """Two runs give the line of the time over the cores' slowness. Messages and memory keep it off the origin."""
    first = compare(name, smallest, platform, 1).error + 1
    guess = round(first, 3)
    # From so near, a second run would mostly show the noise of this machine.
    if abs(first - 1) < 0.1:
        return guess
    second = compare(name, smallest, platform, guess).error + 1
    slope = (second - first) / (1 / guess - 1)
    if slope <= 0 or (slowness := 1 + (1 - first) / slope) <= 0:
        sys.exit(f"{name}: no speed of the cores gives the time on one node; check the platform's memory_bandwidth")
    return round(1 / slowness, 3)


def judged_runs(data: Path, name: str, platform: str, most_ranks: int, afresh: bool) -> list[Comparison]:
    """The times are those of all the steady steps of a real run."""
    if afresh:
        shutil.rmtree(kept_runs(name, platform), ignore_errors=True)
    smallest, *larger = read_runs(data, name)
    speed = find_speed(name, smallest, platform)
    return [compare(name, real, platform, speed) for real in larger if real.ranks <= most_ranks]


def comparisons(data: Path, afresh: bool = False) -> dict[tuple[str, str], list[Comparison]]:
    """The judged runs, by their machine and their workload."""
    return {
        (PLATFORM, case.title): judged_runs(data, name, PLATFORM, MOST_RANKS, afresh) for name, case in CASES.items()
    }


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of measurements, which has stackhpc/ in it")
    parser.add_argument("--platform", default=PLATFORM, help=f"a shipped one or a file (default: {PLATFORM})")
    parser.add_argument("--case", action="append", choices=CASES, help="may be repeated; all by default")
    parser.add_argument("--most-ranks", type=int, default=MOST_RANKS, help=f"of a run (default: {MOST_RANKS})")
    parser.add_argument("--afresh", action="store_true", help="forget the finished runs, but not the inputs")
    options = parser.parse_args()
    if not (options.data / MEASUREMENTS).is_file():
        parser.error(f"{options.data} has no {MEASUREMENTS}; name the folder of measurements")
    names = options.case or list(CASES)
    if missing := {CASES[name].packages for name in names if not shutil.which(CASES[name].program)}:
        parser.error(f"install these first: apt-get install {' '.join(sorted(missing))}")
    # Each run starts in a folder of its own.
    platform = str(Path(options.platform).resolve()) if Path(options.platform).is_file() else options.platform

    passed = True
    for name in names:
        errors = [run.error for run in judged_runs(options.data, name, platform, options.most_ranks, options.afresh)]
        if not errors:
            print(f"{name}: no larger run has at most {options.most_ranks} ranks, so nothing is judged")
            passed = False
            continue
        mean = fmean(map(abs, errors))
        verdict = "" if mean <= LARGEST_MEAN_ERROR else " FAILED"
        print(f"{name}, {len(errors)} runs: mean error {mean:.1%}, worst {max(errors, key=abs):+.1%}{verdict}")
        passed &= not verdict
    return passed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
