#!/usr/bin/python3
"""Regenerates the plot of docs/explanation/studies.md, and prints its points."""

import csv
import math
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD, ROOT
from support.runs import emurun

CORES = 64
STEPS = 2
SWITCH_COSTS = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
# Hockney's model of infiniband-qdr.
LATENCY, SECONDS_PER_BYTE = 1.3e-6, 8 / 32e9


def emulate(ranks_per_core, switch_cost, *arguments):
    options = ["--platform", "infiniband-qdr", "--compute", "ignore", "--fold-above", "16KiB"]
    options += ["--ranks-per-core", ranks_per_core, "--set", f"calls.context_switch={switch_cost:.7f}s"]
    with tempfile.TemporaryDirectory() as folder:
        program = [BUILD / "examples/gyrokinetic", "--steps", STEPS, *arguments]
        return emurun(CORES * ranks_per_core, *options, *program, folder=folder).stdout


def step_milliseconds(*arguments):
    return 1e3 * float(emulate(*arguments).split("seconds=")[1]) / STEPS


def communication_seconds(operation, ranks, size):
    rounds = math.ceil(math.log2(ranks))
    if operation == "nothing":
        return 0
    if operation == "sendrecv":
        return LATENCY + SECONDS_PER_BYTE * size
    if operation in ("allreduce", "reduce"):
        return rounds * (LATENCY + SECONDS_PER_BYTE * size)
    return rounds * LATENCY + (ranks - 1) * SECONDS_PER_BYTE * size


def analytic_milliseconds(arguments):
    """The paper's sums over the slowest rank's stages: of work plus communication, and of the larger of the two."""
    blocking = overlapped = 0
    for stage in csv.DictReader(emulate(1, 0, "--list", *arguments).splitlines()):
        work = float(stage["seconds"])
        transfer = communication_seconds(stage["operation"], int(stage["ranks"]), int(stage["bytes"]))
        blocking += work + transfer
        overlapped += max(work, transfer) if stage["overlaps"] == "1" else work + transfer
    return 1e3 * blocking, 1e3 * overlapped


def draw(axes, title, arguments):
    print(title)
    for mode, style, model in zip(([], ["--nonblocking"]), ("-", "--"), analytic_milliseconds(arguments), strict=True):
        name = "non-blocking" if mode else "blocking"
        alone = step_milliseconds(1, 0, *arguments, *mode)
        print(f"  {name}: model {model:.2f} ms, 1 rank a core {alone:.2f} ms")
        axes.axhline(model, color="grey", linestyle=style, label=f"analytic model, {name}")
        axes.axhline(alone, color="C0", linestyle=style, label=f"1 rank a core, {name}")
        for ranks_per_core, colour in ((2, "C1"), (4, "C2")):
            times = [step_milliseconds(ranks_per_core, cost, *arguments, *mode) for cost in SWITCH_COSTS]
            print(f"    {ranks_per_core} ranks a core:", *(f"{time:.2f}" for time in times), flush=True)
            axes.plot(
                SWITCH_COSTS, times, style, color=colour, marker=".", label=f"{ranks_per_core} ranks a core, {name}"
            )
    axes.set(title=title, xscale="log", yscale="log", xlabel="cost of a switch", ylim=(20, 400))
    axes.set_xticks(SWITCH_COSTS, ["0.1 µs", "1 µs", "10 µs", "0.1 ms", "1 ms", "10 ms"])
    axes.set_yticks([20, 30, 50, 100, 200, 400], [20, 30, 50, 100, 200, 400])
    axes.minorticks_off()


def main():
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    draw(left, "Balanced", [])
    draw(right, "One 64th of the torus has five times the Poisson work", ["--imbalance", 400])
    left.set_ylabel("time of a step (ms)")
    figure.legend(*left.get_legend_handles_labels(), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(ROOT / "docs/plots/overdecomposition.png", dpi=80, bbox_inches="tight")


if __name__ == "__main__":
    main()
