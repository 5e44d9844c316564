#!/usr/bin/python3
"""Runs mpi4py's own tests under emurun; see docs/how-to/python.md.

A case that does not pass on every rank, if only because it skips itself, is then run under the real library. The status
is 1 if it passes there.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from mpi4py_builds import NAMES, Build, build_named

from support.runs import EMURUN, run

RANKS_PROGRAM = Path(__file__).with_name("mpi4py_ranks.py")
WORST_FIRST = ["failed", "died", "skipped", "passed"]
LATE = "still running"
ENDING = "(start and end)"

Outcomes = dict[str, tuple[str, str]]


def run_once(build: Build, launcher: list[str], ranks: int, module: str, done: Outcomes, seconds: int) -> Outcomes:
    """Of the cases that are not done, up to the first that ends the run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "done").write_text("\n".join(done))
        command = [*launcher, "-n", ranks, build.python, RANKS_PROGRAM, build.tests(), module]
        try:
            result = run(command, folder, status=None, timeout=seconds)
            trouble = f"status {result.status}\n{result.stderr[-2000:]}" if result.status != 0 else ""
        except AssertionError:
            trouble = f"{LATE} after {seconds} s"
        logs = [
            {case: (outcome, detail) for case, outcome, detail in map(json.loads, log.read_text().splitlines())}
            for log in folder.glob("*.log")
        ]
    outcomes: Outcomes = {}
    for case in max(logs, key=len, default={}):
        seen = [log.get(case, ("died", "")) for log in logs]
        outcome, detail = min(seen, key=lambda pair: WORST_FIRST.index(pair[0]))
        outcomes[case] = outcome, detail or trouble * (outcome == "died")
        # A rank that has failed may leave the others waiting, and go on to later cases without them.
        if any(outcome == "died" for outcome, _ in seen) or (outcome == "failed" and trouble):
            return outcomes
    return outcomes | {f"{module} {ENDING}": ("died", trouble) if trouble else ("passed", "")}


def run_module(build: Build, launcher: list[str], ranks: int, module: str, left_out: Outcomes, limit: int) -> Outcomes:
    outcomes: Outcomes = {}
    while f"{module} {ENDING}" not in outcomes:
        outcomes |= run_once(build, launcher, ranks, module, left_out | outcomes, limit)
    return outcomes


def judge(build: Build, options: argparse.Namespace) -> Counter[str]:
    counts: Counter[str] = Counter()
    for module in sorted(path.stem for path in build.tests().glob("test_*.py")):
        if not re.search(options.modules, module):
            continue
        # On one host, as the real ranks are: some cases share memory among all.
        emulated = run_module(
            build,
            [str(EMURUN), "-ppn", str(options.ranks), "--compute", options.compute],
            options.ranks,
            module,
            {},
            options.seconds,
        )
        passed = {case: result for case, result in emulated.items() if result[0] == "passed" and ENDING not in case}
        doubtful = {case: result for case, result in emulated.items() if result[0] != "passed"}
        real = run_module(build, build.mpiexec, options.ranks, module, passed, options.seconds) if doubtful else {}
        counts.update(passed=len(passed))
        for case, (outcome, detail) in doubtful.items():
            # A real run that cannot start, or has too little time, excuses nothing.
            real_outcome, real_detail = real.get(case, ("passed", ""))
            if real_outcome == "passed" or (real_detail.startswith(LATE) and not detail.startswith(LATE)):
                counts.update(failed=1)
                print(f"{build.name}: {case}: {outcome}", *[detail] * options.verbose, sep="\n", flush=True)
            else:
                counts.update(["skipped" if real_outcome == "skipped" else "excused"])
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="?", default="", help="a regular expression for the modules to run")
    parser.add_argument("--build", choices=NAMES, action="append", help="the default is all of them")
    parser.add_argument("--ranks", type=int, default=3)
    parser.add_argument("--compute", choices=("ignore", "measure"), default="ignore")
    parser.add_argument("--seconds", type=int, default=600, help="the longest that one run may take")
    parser.add_argument("-v", "--verbose", action="store_true", help="say why each case failed")
    options = parser.parse_args()
    results = {name: judge(build_named(name), options) for name in options.build or NAMES}
    print("\n| Build | Pass | Skipped under the real library | Fail there too | Fail |\n|---|--:|--:|--:|--:|")
    for name, counts in results.items():
        print(f"| {name} | {counts['passed']} | {counts['skipped']} | {counts['excused']} | {counts['failed']} |")
    return int(any(counts["failed"] or not counts["passed"] for counts in results.values()))


if __name__ == "__main__":
    sys.exit(main())
