#!/usr/bin/python3
"""Predicts real runs of HPL on Grid'5000's dahu, and plots the predictions against the measurements.

The platforms are read from platforms/, so a change of their recipe needs no build. Each finished run is kept under the
build folder, for as long as the platform's values and HPL's input stay the same; so an interrupted validation goes on
where it stopped. After a change of the emulator's models, give --afresh.
"""

import argparse
import csv
import hashlib
import json
import re
import sys
import tempfile
import tomllib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from emutools.fit.benchmarks.judging import Comparison
from emutools.tune.hpl_input import Candidate

from support import BUILD, ROOT, hpl
from support.runs import emurun

STORE = BUILD / "dahu"
LARGEST_ERROR = 0.10
# Campaign: its title, and the target for its mean error.
CAMPAIGNS = {
    "factorial_2020-01": ("Parameters", 0.025),
    "geometry_2020-06": ("Grids", 0.04),
    "size_2019-10": ("Sizes", 0.03),
}
# The runs that were looked at while the platforms' recipe was written, as N, NB, P, BCAST, DEPTH and SWAP.
SEEN = {
    *((250_000, 128, 32, *choices) for choices in ((0, 0, 0), (1, 0, 1), (1, 1, 0))),
    *((250_000, 256, 32, *choices) for choices in ((3, 1, 1), (4, 1, 0))),
    *((250_000, 128, p, 2, 1, 0) for p in (2, 4, 20, 60)),
    *((n, 128, 32, 2, 1, 0) for n in (100_000, 150_000)),
}
# The keys of a platform that only describe it.
REMARKS = {"description", "calibrated", "notices", "errors"}


@dataclass
class Case:
    campaign: str
    settings: dict[str, int]
    measured: float
    simgrid: float | None
    predicted: float = 0
    cpu_seconds: float = 0
    largest_message: int = 0

    def __str__(self) -> str:
        return "N={n} NB={nb} {p}x{q} BCAST={bcast} DEPTH={depth} SWAP={swap}".format(**self.settings)

    @property
    def platform(self) -> str:
        return "dahu-" + self.campaign.split("_")[1]

    @property
    def hpl_input(self) -> Candidate:
        """With the values that were fixed in the script that launched the real runs."""
        fixed = {"pmap": 0, "nbmin": 2, "ndiv": 2, "l1": 0, "u": 0, "equil": 1, "align": 8}
        return Candidate(**self.settings, **fixed, swap_threshold=self.settings["nb"])

    @property
    def was_seen(self) -> bool:
        return tuple(self.settings[key] for key in ("n", "nb", "p", "bcast", "depth", "swap")) in SEEN

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


def read_cases(data: Path) -> list[Case]:
    cases = []
    with (data / "dahu/hpl_summary.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            keys = ("n", "nb", "p", "q", "bcast", "depth", "swap", "pfact", "rfact")
            settings = {key: int(row[key]) for key in keys}
            # With a threshold of NB, SWAP 2 repeats SWAP 1.
            if settings["swap"] != 2 and settings["p"] <= 120 and 100_000 <= settings["n"] <= 300_000:
                simgrid = float(row["simgrid_time_s"]) if row["simgrid_time_s"] else None
                cases.append(Case(row["campaign"], settings, float(row["mean_time_s"]), simgrid))
    return cases


def platform_texts(name: str) -> dict[str, str]:
    """The platform's file and those of its bases, by name."""
    text = (ROOT / f"platforms/{name}.toml").read_text(encoding="utf-8")
    base = tomllib.loads(text).get("base")
    return {name: text} | (platform_texts(base) if base else {})


def emulate(case: Case) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in platform_texts(case.platform).items():
            # A bare name would be the copy that was built into the emulator.
            Path(folder, f"{name}.toml").write_text(re.sub(r'(?m)^base = "(.*)"', r'base = "\1.toml"', text), "utf-8")
        Path(folder, "HPL.dat").write_text(case.hpl_input.text())
        options = ["--platform", f"{case.platform}.toml", "-ppn", 32]
        run = emurun(case.hpl_input.ranks, *options, hpl.xhpl(), folder=folder, timeout=3600)
    kept = {key: run.summary[key] for key in ("cpu_seconds", "largest_message_bytes")}
    return kept | {"predicted": hpl.results(run.stdout)[0].seconds}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def kept_run(case: Case) -> Path:
    platforms = map(tomllib.loads, platform_texts(case.platform).values())
    values = [{key: value for key, value in platform.items() if key not in REMARKS} for platform in platforms]
    inputs = json.dumps([values, case.hpl_input.text()], sort_keys=True)
    return STORE / f"{case.campaign} {case} {digest(inputs.encode())}.json"


def predict(case: Case, afresh: bool) -> None:
    STORE.mkdir(parents=True, exist_ok=True)
    kept, build = kept_run(case), digest((BUILD / "preload/libemu-preload.so").read_bytes())
    if afresh or not kept.exists():
        partial = kept.with_suffix(".partial")
        partial.write_text(json.dumps(emulate(case) | {"build": build}))
        partial.rename(kept)
    result = json.loads(kept.read_text())
    case.predicted, case.cpu_seconds = result["predicted"], result["cpu_seconds"]
    case.largest_message = result["largest_message_bytes"]
    times = f"{case.predicted:.1f} s against {case.measured:.1f}"
    origin = "" if result["build"] == build else " (kept from another build; --afresh repeats it)"
    print(f"{case}: {times}, {case.error:+.1%}, in {case.cpu_seconds:.0f} s of CPU{origin}", flush=True)


def comparisons(data: Path, afresh: bool = False) -> dict[tuple[str, str], list[Comparison]]:
    """The runs that informed nothing, by their platform and their workload."""
    judged = defaultdict(list)
    for case in read_cases(data):
        if not case.was_seen:
            predict(case, afresh)
            extent = case.hpl_input.ranks, 32, case.largest_message
            judged[case.platform, "HPL"].append(Comparison("HPL", *extent, case.predicted, case.measured))
    return dict(sorted(judged.items()))


def judge(title: str, target: float, cases: list[Case]) -> bool:
    mean, worst = fmean(abs(case.error) for case in cases), max((case.error for case in cases), key=abs)
    unseen = [abs(case.error) for case in cases if not case.was_seen]
    passed = mean <= target and abs(worst) <= LARGEST_ERROR
    print(f"{title}, {len(cases)} runs: mean error {mean:.2%} (at most {target:.1%}), worst {worst:+.1%}", end="")
    print(f"; {fmean(unseen):.2%} on the {len(unseen)} not looked at before{'' if passed else ' FAILED'}")
    if peers := [case.simgrid / case.measured - 1 for case in cases if case.simgrid]:
        print(f"  SimGrid: mean error {fmean(map(abs, peers)):.2%}, worst {max(peers, key=abs):+.1%}")
    return passed


def plot(campaigns: dict[str, list[Case]], path: Path) -> None:
    figure = Figure(figsize=(4 * len(campaigns), 4), layout="constrained")
    for place, (title, cases) in enumerate(campaigns.items(), 1):
        axes = figure.add_subplot(1, len(campaigns), place)
        ends = [0.9 * min(case.measured for case in cases), 1.1 * max(case.measured for case in cases)]
        axes.fill_between(ends, [0.95 * t for t in ends], [1.05 * t for t in ends], color="0.9", label="within 5%")
        axes.plot(ends, ends, color="0.5", linewidth=0.8)
        if peers := [(case.measured, case.simgrid) for case in cases if case.simgrid]:
            axes.plot(*zip(*peers, strict=True), "x", color="tab:orange", label="SimGrid, as published")
        axes.plot([case.measured for case in cases], [case.predicted for case in cases], "o", ms=4, label="emurun")
        axes.set(title=title, xlabel="measured (s)", ylabel="predicted (s)", xlim=ends, ylim=ends)
        axes.legend(loc="upper left")
    figure.savefig(path, dpi=90)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of measurements, which has dahu/ in it")
    parser.add_argument("--campaign", action="append", choices=CAMPAIGNS, help="may be repeated; all by default")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--afresh", action="store_true", help="repeat the runs that were kept")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/plots/dahu.png")
    options = parser.parse_args()
    if not (options.data / "dahu/hpl_summary.csv").is_file():
        parser.error(f"{options.data} has no dahu/hpl_summary.csv; name the folder of measurements")

    chosen = options.campaign or list(CAMPAIGNS)
    cases = [case for case in read_cases(options.data) if case.campaign in chosen]
    hpl.xhpl()
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda case: predict(case, options.afresh), cases))

    by_campaign = {name: [case for case in cases if case.campaign == name] for name in chosen}
    plot({CAMPAIGNS[name][0]: members for name, members in by_campaign.items()}, options.plot)
    costs = [case.cpu_seconds for case in cases]
    print(f"CPU for a run: {min(costs):.0f} to {max(costs):.0f} s, {sum(costs) / 60:.0f} min in all")
    verdicts = [judge(*CAMPAIGNS[name], members) for name, members in by_campaign.items()]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
