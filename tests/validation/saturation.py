#!/usr/bin/python3
"""Fills a node of dahu with HPCG and with a loop of dgemm, and draws docs/plots/saturation.png.

It takes about five minutes and 1 GB.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import applications
from matplotlib.figure import Figure

from support import BUILD, ROOT
from support.runs import emurun

RANKS = (1, 2, 4, 8, 12, 16, 24, 32)
SIDE, PRODUCTS = 1000, 10


def on_one_host(ranks, *command, folder):
    return emurun(ranks, "-ppn", ranks, "--platform", "dahu-2020-01", *command, folder=folder, timeout=3000)


def hpcg_gigaflops(program, ranks):
    with tempfile.TemporaryDirectory() as folder:
        on_one_host(ranks, program, "--nx=32", "--ny=32", "--nz=32", "--rt=0", folder=folder)
        report = next(Path(folder).glob("HPCG-Benchmark*.txt")).read_text()
    return float(re.search(r"GFLOP/s Summary::Raw Total=(\S+)", report)[1])


def dgemm_gigaflops(ranks):
    with tempfile.TemporaryDirectory() as folder:
        seconds = float(on_one_host(ranks, BUILD / "tests/node", "products", SIDE, PRODUCTS, folder=folder).stdout)
    return 2e-9 * SIDE**3 * PRODUCTS * ranks / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that holds HPCG's tarball")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/plots/saturation.png")
    options = parser.parse_args()
    hpcg = applications.hpcg(options.programs)
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(RANKS, RANKS, color="grey", linestyle=":", label="in proportion")
    for name, gigaflops in {"dgemm": dgemm_gigaflops, "HPCG": lambda ranks: hpcg_gigaflops(hpcg, ranks)}.items():
        rates = []
        for ranks in RANKS:
            rates.append(gigaflops(ranks))
            print(f"{name}, -ppn {ranks}: {rates[-1]:.2f} Gflop/s, {rates[-1] / rates[0]:.1f} times", flush=True)
        axes.plot(RANKS, [rate / rates[0] for rate in rates], marker="o", label=name)
    axes.set(xlabel="ranks on the host (-ppn)", ylabel="speed of the host, over that with one rank", xticks=RANKS)
    axes.legend(frameon=False)
    figure.savefig(options.plot, dpi=90)


if __name__ == "__main__":
    main()
