#!/usr/bin/env python3
"""What --network packet costs: the whole atmospheric transposition on 1,024 ranks, some minutes on each platform."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD
from support.runs import emurun
from support.targets import meets

PLATFORMS = ("fattree-m", "torus-m", "dragonfly-mm")
MAX_SECONDS = 300
MOST_NANOSECONDS_A_HOP = 1e9 / 3e6


def measure(platform):
    command = ["--platform", platform, "--compute", "ignore", "--fold-above", "16KiB", BUILD / "examples/transposition"]
    with tempfile.TemporaryDirectory() as folder:
        flows, packets = (
            emurun(1024, "--network", network, *command, folder=folder, timeout=4 * MAX_SECONDS).summary
            for network in ("hybrid", "packet")
        )
    hops, seconds = packets["packets"]["hops"], packets["cpu_seconds"]
    print(f"{platform}: {hops:,} hops, {hops / seconds / 1e6:.1f} million a second")
    print(f"  simulated: {packets['simulated_seconds']:.4g} s in packets, {flows['simulated_seconds']:.4g} s as flows")
    yield meets("  a hop", seconds / hops * 1e9, round(MOST_NANOSECONDS_A_HOP), "ns", ".0f")
    yield meets("  CPU", seconds, MAX_SECONDS, "s", ".0f")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platforms", nargs="*", default=PLATFORMS, metavar="PLATFORM")
    verdicts = [verdict for platform in parser.parse_args().platforms for verdict in measure(platform)]
    sys.exit(0 if all(verdicts) else 1)
