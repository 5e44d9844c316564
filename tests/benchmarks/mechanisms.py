#!/usr/bin/env python3
"""What each mechanism buys: the same run without it and with it, as tabulated in docs/explanation/performance.md."""

import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import ROOT
from support.runs import ENVIRONMENT, emurun, run

REPEATS = 3
FREE_HUGE_PAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages")
MODEL = "--kernels model"
FOLDED = f"{MODEL} --fold-above 16MiB"
# The mechanism, the ranks, and the arguments of emurun without it and with it.
CASES = [
    ("Kernel models", 16, "./panels private 16", f"{MODEL} ./panels private 16"),
    ("Folding", 64, f"{MODEL} ./panels private 16", f"{FOLDED} ./panels private 16"),
    ("Partial folding", 256, f"{FOLDED} ./panels private 32", f"{FOLDED} ./panels partial 32"),
    ("Panel reuse", 32, f"{FOLDED} ./panels partial-fresh 256", f"{FOLDED} ./panels partial 256"),
    ("`dlopen` for `mmap`", 2048, "--privatize mmap ./ring 100", "--privatize dlopen ./ring 100"),
    (
        "Huge pages",
        4,
        "--fold-above 1MiB ./hungry field 20480 20480",
        "--fold-above 1MiB --huge-pages on ./hungry field 20480 20480",
    ),
]


def build(folder: str) -> None:
    programs: dict[str, Sequence[str]] = {
        "benchmarks/panels.c": ["-lopenblas"],
        "image/ring.c": ["-DVARIABLES=(512<<10)"],
        "libc/hungry.c": [],
    }
    for source, options in programs.items():
        run(["mpicc.mpich", "-O2", f"-I{ROOT}", ROOT / "tests" / source, *options, "-o", Path(source).stem], folder)


def cost(ranks: int, arguments: str, folder: str) -> str:
    words = ["--compute", "ignore", "--huge-pages", "off", *arguments.split()]
    summaries = [emurun(ranks, *words, folder=folder).summary for _ in range(REPEATS)]
    seconds = statistics.median(summary["cpu_seconds"] for summary in summaries)
    memory = statistics.median(summary["peak_memory_bytes"] for summary in summaries)
    return f"{seconds:.2g} s, {memory / 1e6:,.0f} MB"


def main() -> None:
    ENVIRONMENT.pop("MALLOC_PERTURB_", None)  # set by Meson, it has malloc touch all that it returns
    has_huge_pages = FREE_HUGE_PAGES.exists() and int(FREE_HUGE_PAGES.read_text()) > 0
    print("| Mechanism | Ranks | Without | With |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        build(folder)
        for name, ranks, without, with_it in CASES:
            if "--huge-pages on" in with_it and not has_huge_pages:
                print(f"{name} are not measured: run scripts/huge-pages reserve first.")
                continue
            costs = [cost(ranks, arguments, folder) for arguments in (without, with_it)]
            print(f"| {name} | {ranks:,} | {costs[0]} | {costs[1]} |", flush=True)


if __name__ == "__main__":
    main()
