#!/usr/bin/env python3
"""What a message costs on a congested network, and how far batched sharing moves the prediction from the exact one.

The exact runs take most of the time.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.costs import Emulator, parse_with_emulator
from support import BUILD
from support.targets import meets

MAX_ERROR_PERCENT = 1
MAX_MICROSECONDS = 5
# The ranks, then emurun's options, then a pattern of workloads.c or an example.
CASES = [
    (12_800, "-ppn 128 --platform fattree-m", "scattered 10"),
    (12_800, "-ppn 128 --platform stampede", "scattered 10"),
    (10_000, "--platform torus-m", "scattered 10"),
    (8000, "-ppn 32 --platform stampede", "stencil 5"),
    (8000, "--platform dragonfly-mm", "stencil 5"),
    (2000, "--platform torus-m", "transposition"),
    (2000, "--platform torus-m --coll alltoallv=ring:4", "transposition"),
    (2000, "--platform fattree-m", "transposition"),
    (2000, "--platform dragonfly-mm", "transposition"),
    (1000, "--platform dragonfly-mm --set network.dragonfly.routing=valiant", "transposition"),
    (20_000, "--platform torus-l", "halo"),
    (20_000, "--platform dragonfly-ml", "halo"),
]


def verdicts(emulator, ranks, options, workload, with_exact):
    example = BUILD / "examples" / workload
    program = [example] if example.exists() else [emulator.compile("workloads.c"), *workload.split()]
    words = [*options.split(), "--compute", "ignore", "--fold-above", "16KiB", *program]
    print(f"{workload} on {ranks:,} ranks, {options}", flush=True)
    chosen = emulator.run(ranks, *words)
    batched = f"{chosen.summary['batched_messages']:,} of {chosen.messages:,} messages batched"
    yield meets(f"  {batched}; each costs", chosen.seconds / chosen.messages * 1e6, MAX_MICROSECONDS, "us", ".1f")
    if with_exact:
        exact = Emulator(emulator.path, ["--batch-sharing", 0], emulator.folder).run(ranks, *words)
        error = 100 * (chosen.summary["simulated_seconds"] / exact.summary["simulated_seconds"] - 1)
        what = f"  exact sharing costs {exact.seconds / exact.messages * 1e6:.1f} us; the error is {error:+.3f}%, so"
        yield meets(what, abs(error), MAX_ERROR_PERCENT, "%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-exact", action="store_true", help="measure only the cost")
    options = parse_with_emulator(parser)
    with tempfile.TemporaryDirectory() as folder:
        emulator = Emulator(options.emurun, options.emurun_options, Path(folder))
        found = [each for case in CASES for each in verdicts(emulator, *case, not options.no_exact)]
    return all(found)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
