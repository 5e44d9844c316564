#!/usr/bin/env python3
"""What it costs to emulate Stampede's TOP500 run: HPL on 77 x 78 ranks.

By default this measures the first steps at N = 3,875,000. It stops one run early and another later, so that
their difference leaves out start-up, and divides the messages in between by those of one step.
With --complete it runs HPL to its end and samples the memory on the way.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import hpl
from support.runs import EMURUN, ENVIRONMENT
from support.targets import meets

MAX_SECONDS_PER_STEP = 3.0
MAX_BYTES = 1e9


def meets_memory_target(size):
    return meets("peak memory", size / 1e9, MAX_BYTES / 1e9, "GB")


def first_steps(stops, folder):
    top500 = hpl.Input()
    short, long = (
        hpl.emulate(hpl.xhpl(), top500, "--platform", "stampede", "--stop-at", stop, folder=folder, timeout=1500)
        for stop in stops
    )
    messages = long.summary["messages"] - short.summary["messages"]
    seconds = long.summary["cpu_seconds"] - short.summary["cpu_seconds"]
    steps = messages / hpl.messages_per_step(*top500.grids[0], *top500.blocks)
    print(f"from {stops[0]:g} to {stops[1]:g} simulated seconds: {messages:,} messages, {steps:.2f} steps")
    if steps < 3:
        sys.exit("too few steps to measure; set the two times of --stop-at further apart")
    print(f"CPU per message: {seconds / messages * 1e6:.2f} microseconds")
    fast = meets("CPU per step", seconds / steps, MAX_SECONDS_PER_STEP, "s")
    return meets_memory_target(max(run.summary["peak_memory_bytes"] for run in (short, long))) and fast


def memory_of(pid):
    """Proportional set size plus page tables, in bytes; None once the process has ended."""
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_text() + Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return None
    sizes = re.findall(r"^(?:Pss|VmPTE):\s+(\d+) kB", text, re.MULTILINE)
    return 1024 * sum(map(int, sizes)) if len(sizes) == 2 else None


def sample_until_exit(process, interval):
    samples, start = [], time.monotonic()
    while True:
        try:
            process.wait(interval)
            return samples
        except subprocess.TimeoutExpired:
            if size := memory_of(process.pid):
                samples.append(size)
                print(f"{time.monotonic() - start:7.0f} s  {size / 1e6:6.0f} MB", flush=True)


def complete_run(size, grid, interval, folder):
    hpl_input = hpl.Input(sizes=(size,), grids=(grid,))
    hpl_input.write(folder)
    command = [EMURUN, "-np", str(hpl_input.ranks), "--platform", "stampede", "--summary", "summary.json", hpl.xhpl()]
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=output)
    samples = sample_until_exit(process, interval)
    if process.returncode != 0:
        sys.exit(f"emurun ended with status {process.returncode}")

    [result] = hpl.results((folder / "output").read_text())
    summary = json.loads((folder / "summary.json").read_text())
    print(f"HPL at N = {size:,}: {result.seconds:.2f} s, {result.gflops / 1e6:.4g} Pflop/s")
    print(f"CPU: {summary['cpu_seconds']:.0f} s for {summary['messages']:,} messages")
    if len(samples) >= 4:
        quarters = (samples[len(samples) * k // 4 : len(samples) * (k + 1) // 4] for k in range(4))
        print("most memory in each quarter of the run:", ", ".join(f"{max(each) / 1e6:.0f} MB" for each in quarters))
    return meets_memory_target(max([summary["peak_memory_bytes"], *samples]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--stop-at", nargs=2, type=float, default=(10, 70), metavar="SECONDS", help="a step takes about 6 of them"
    )
    parser.add_argument("--complete", type=int, metavar="N", help="run to the end with a matrix of this order")
    parser.add_argument("--grid", nargs=2, type=int, default=(77, 78), metavar=("P", "Q"), help="for --complete")
    parser.add_argument("--interval", type=float, default=20, metavar="SECONDS", help="between samples of memory")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.complete:
            return complete_run(options.complete, tuple(options.grid), options.interval, Path(folder))
        return first_steps(options.stop_at, Path(folder))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
