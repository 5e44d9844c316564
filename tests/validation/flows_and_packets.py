#!/usr/bin/python3
"""Compares the default model with --network packet on each topology, and prints the manual's table. It takes a minute.

A random pattern gets the median over three draws. Whatever follows goes to emurun for the flows.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD
from support.runs import emurun
from support.targets import meets

RANKS = 64
DRAGONFLY = "topology = 'dragonfly'\ndragonfly = {{groups = 4, mesh = [2, 2], hosts_per_router = 4, routing = '{}'}}"
TOPOLOGIES = {
    "One switch": "",
    "Fat tree": "topology = 'fat-tree'\nfat_tree = {children = [8, 8], parents = [1, 8]}",
    "Fat tree, tapered 4:1": "topology = 'fat-tree'\nfat_tree = {children = [8, 8], parents = [1, 2]}",
    "Cabinets": "topology = 'cabinets'\ncabinets = [{children = [16, 16, 16, 16], bandwidth = '400 Gbit/s'}]",
    "Torus 4 x 4 x 4": "topology = 'torus'\ntorus = {dimensions = [4, 4, 4]}",
    "Torus 8 x 8": "topology = 'torus'\ntorus = {dimensions = [8, 8]}",
    "Dragonfly, minimal": DRAGONFLY.format("minimal"),
    "Dragonfly, Valiant": DRAGONFLY.format("valiant"),
    "Dragonfly, UGAL": DRAGONFLY.format("ugal"),
}
MIB = 2**20
PATTERNS = {
    "Permutation": ("permutation", 4 * MIB),
    "Incast": ("incast", MIB),
    "All-to-all": ("alltoall", MIB // 4),
    "Small among a permutation": ("permutation-probed", 128 * MIB),
    "Small among an incast": ("incast-probed", 4 * MIB),
}


def seconds(pattern, seed, options, folder):
    command = ["--compute", "ignore", *options, BUILD / "tests/congestion", *pattern, seed]
    return float(emurun(RANKS, "--platform", "machine.toml", *command, folder=folder).stdout)


def error(pattern, options, folder):
    seeds = range(3 if "permutation" in pattern[0] or "probed" in pattern[0] else 1)
    return statistics.median(
        100 * (seconds(pattern, seed, options, folder) / seconds(pattern, seed, ["--network", "packet"], folder) - 1)
        for seed in seeds
    )


def main(options):
    print("| Topology |", " | ".join(PATTERNS), "|\n" + "|---" * (len(PATTERNS) + 1) + "|")
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        for name, keys in TOPOLOGIES.items():
            text = f"format = 1\nbase = 'nominal'\nhosts.count = {RANKS}\n[network]\n{keys}\n"
            Path(folder, "machine.toml").write_text(text)
            row = [error(pattern, options, folder) for pattern in PATTERNS.values()]
            print(f"| {name} |", " | ".join(f"{round(each):+}%".replace("+0", "0") for each in row), "|", flush=True)
            errors += row
    return 0 if meets("median error", statistics.median(map(abs, errors)), 10, "%", ".1f") else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
