#!/usr/bin/env python3
"""What it costs to emulate Stampede's TOP500 run: HPL on 77 x 78 ranks.

By default this measures the first steps at N = 3,875,000, and extrapolates. It stops one run early and another later,
so that their difference leaves out start-up, and divides the messages in between by those of one step.
With --complete it runs HPL to its end and samples the memory on the way.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.costs import Emulator, parse_with_emulator
from support import hpl
from support.targets import meets

MAX_SECONDS = 1440
MAX_MEGABYTES = 256
TOP500 = hpl.Input()
STOPS = (10, 70)


class Step(NamedTuple):
    seconds: float
    megabytes: float


def first_steps(emulator, stops=STOPS):
    short, long = (emulator.run_hpl(TOP500, "--platform", "stampede", "--stop-at", stop) for stop in stops)
    messages, seconds = long.messages - short.messages, long.seconds - short.seconds
    steps = messages / hpl.messages_per_step(*TOP500.grids[0], *TOP500.blocks)
    print(f"from {stops[0]:g} to {stops[1]:g} simulated seconds: {messages:,} messages, {steps:.2f} steps")
    if steps < 3:
        sys.exit("too few steps to measure; set the two times of --stop-at further apart")
    print(f"CPU: {seconds:.2f} s, {seconds / steps:.3f} s a step, {seconds / messages * 1e6:.3f} us a message")
    return Step(seconds / steps, max(short.megabytes, long.megabytes))


def extrapolated(step):
    # Messages shrink as the run goes on, but every step has as many.
    all_steps = math.ceil(TOP500.sizes[0] / TOP500.blocks[0])
    fast = meets(f"CPU, extrapolated to {all_steps:,} steps", step.seconds * all_steps, MAX_SECONDS, "s", ".0f")
    return meets("memory in these steps", step.megabytes, MAX_MEGABYTES, "MB", ".0f") and fast


def complete_run(emulator, hpl_input=TOP500, interval=20):
    run = emulator.run_hpl(hpl_input, "--platform", "stampede", interval=interval)
    [result] = hpl.results(run.stdout)
    print(f"HPL at N = {hpl_input.sizes[0]:,}: {result.seconds:.2f} s, {result.gflops / 1e6:.4g} Pflop/s")
    print(f"{run.messages:,} messages, {run.seconds / run.messages * 1e6:.3f} us a message")
    if (count := len(run.samples)) >= 4:
        quarters = (run.samples[count * k // 4 : count * (k + 1) // 4] for k in range(4))
        print("most memory in each quarter of the run:", ", ".join(f"{max(each) / 1e6:.0f} MB" for each in quarters))
    fast = meets("CPU", run.seconds, MAX_SECONDS, "s", ".0f")
    return meets("memory", run.megabytes, MAX_MEGABYTES, "MB", ".0f") and fast


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--stop-at", nargs=2, type=float, default=STOPS, metavar="SECONDS", help="a step takes about 6 of them"
    )
    parser.add_argument("--complete", type=int, metavar="N", help="run to the end with a matrix of this order")
    parser.add_argument("--grid", nargs=2, type=int, default=(77, 78), metavar=("P", "Q"), help="for --complete")
    parser.add_argument("--interval", type=float, default=20, metavar="SECONDS", help="between samples of memory")
    options = parse_with_emulator(parser)
    with tempfile.TemporaryDirectory() as folder:
        emulator = Emulator(options.emurun, options.emurun_options, Path(folder))
        if options.complete:
            hpl_input = hpl.Input(sizes=(options.complete,), grids=(tuple(options.grid),))
            return complete_run(emulator, hpl_input, options.interval)
        return extrapolated(first_steps(emulator, options.stop_at))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
