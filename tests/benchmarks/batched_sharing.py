#!/usr/bin/env python3
"""How far --batch-sharing moves a prediction, and what it saves, on congested runs that exact sharing can finish."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD
from support.runs import emurun

MAX_ERROR = 0.02
VALIANT = ["--set", "network.dragonfly.routing=valiant"]
RING = ["--coll", "alltoallv=ring:4"]
CASES: list[tuple[str, int, str, Sequence[str]]] = [
    ("transposition", 2000, "torus-m", []),
    ("transposition", 2000, "torus-m", RING),
    ("transposition", 2000, "fattree-m", []),
    ("transposition", 2000, "fattree-m", RING),
    ("transposition", 2000, "dragonfly-mm", []),
    ("transposition", 2000, "dragonfly-mm", RING),
    ("transposition", 1000, "dragonfly-mm", VALIANT),
    ("halo", 20_000, "torus-l", []),
    ("halo", 20_000, "dragonfly-ml", []),
]


def predict(program: str, ranks: int, options: Sequence[str]) -> tuple[float, float]:
    """The time of the example's communication, and the CPU time that it took to emulate."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*options, "--compute", "ignore", "--fold-above", "16KiB", BUILD / "examples" / program]
        run = emurun(ranks, *command, folder=folder, timeout=3600)
    return float(run.stdout.split("seconds=")[1]), run.summary["cpu_seconds"]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fraction", nargs="?", default="2%", help="the value of --batch-sharing (default: 2%%)")
    fraction = parser.parse_args().fraction
    worst = 0.0
    for program, ranks, platform, options in CASES:
        common = ["--platform", platform, *options]
        exact, exact_cpu = predict(program, ranks, common)
        batched, batched_cpu = predict(program, ranks, [*common, "--batch-sharing", fraction])
        error = batched / exact - 1
        worst = max(worst, abs(error))
        case = " ".join([f"{program} on {ranks:,} ranks of {platform}", *options])
        print(f"{case}: {error:+.3%}, in {batched_cpu:.1f} s of CPU instead of {exact_cpu:.1f}", flush=True)
    print(f"largest error: {worst:.3%} (at most {MAX_ERROR:.0%}){'' if worst <= MAX_ERROR else ' FAILED'}")
    return worst <= MAX_ERROR


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
