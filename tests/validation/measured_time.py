#!/usr/bin/python3
"""Checks what is charged for a program's own code, under default options; see docs/explanation/accuracy.md.

`steps` and `lulesh` keep a second core busy while they run, and take about ten minutes. `real` needs two idle cores
for five, after it has built LAMMPS. The status is 1 if a figure misses its target.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import applications
from one_machine import (
    EMUCALIB,
    TWO_CORES,
    build_hpcc,
    compare,
    fit,
    hpcc_seconds,
    subfolder,
    verdict,
    write_hpcc_input,
)

from support import BUILD
from support.runs import emurun, run

STEPS = BUILD / "tests/steps"
MANY = 1024


@contextlib.contextmanager
def busy_core():
    with subprocess.Popen([sys.executable, "-c", "while True: bytes(1 << 20)"]) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()


def step(folder, ranks, pattern, turns, steps, *options):
    result = emurun(ranks, *options, STEPS, pattern, turns, steps, folder=folder)
    return float(result.stdout), result.summary["cpu_seconds"]


def steps_of_known_work(folder, _):
    barrier, _ = step(folder, MANY, "equal", 1, 10, "--compute", "ignore")
    turn = step(folder, 1, "equal", 10**6, 500)[0] / 10**6

    def check(name, pattern, seconds, factor):
        turns, steps = round(seconds / turn), min(100, round(0.06 / seconds))
        before = step(folder, 1, "equal", turns, round(0.5 / seconds))[0]
        predicted, cpu = step(folder, MANY, pattern, turns, steps)
        alone = (before + step(folder, 1, "equal", turns, round(0.5 / seconds))[0]) / 2
        yield compare(name, predicted, factor * alone + barrier, 0.05)
        if name == "200 us":
            own = MANY * steps * alone
            yield verdict("its cost", cpu / own - 1, 0.5, f"{cpu:.3g} s of CPU for {own:.3g} s of work")

    with busy_core():
        for name, seconds in {"50 us": 50e-6, "200 us": 200e-6, "1 ms": 1e-3, "10 ms": 10e-3}.items():
            yield from check(name, "equal", seconds, 1)
        yield from check("fixed 10%", "fixed", 200e-6, 1.1)
        yield from check("moving 2x", "moving", 200e-6, 2)
    # Each rank's heap would be as quick as that of a lone rank, and the caches explain the rest.
    alone, among_many = (step(folder, ranks, "churn", 2000, 30)[0] for ranks in (1, 256))
    yield verdict(
        "shared heap", among_many / alone - 1, 2, f"{1e3 * among_many:.2f} ms against {1e3 * alone:.2f} ms alone"
    )


def lulesh_on_many(folder, programs):
    command = ["--platform", "stampede-cpu", applications.lulesh(programs), "-s", 15, "-i", 20, "-r", 1]

    def computation(ranks):
        """That of the mean rank, and the whole run's time."""
        emurun(ranks, "--trace", "trace.json", "--trace-ranks", 0, *command, folder=folder)
        totals = json.loads((folder / "trace.json").read_text())["emurun"]
        return statistics.mean(totals["time"]["compute"]), totals["simulated_seconds"]

    with busy_core():
        alone = statistics.median(computation(1)[0] for _ in range(5))
        means, wholes = zip(*(computation(512) for _ in range(5)), strict=True)
    yield compare("LULESH", statistics.median(means), alone, 0.1)
    middle = statistics.median(wholes)
    worst = max((whole / middle - 1 for whole in wholes), key=abs)
    yield verdict("five runs", worst, 0.03, "from their median: " + ", ".join(f"{whole:.4g} s" for whole in wholes))


def beside_real_runs(folder, programs):
    (folder / "in.lj").write_text(applications.LENNARD_JONES)
    write_hpcc_input(folder, 8000)

    def fft_seconds(_):
        seconds = hpcc_seconds(folder)["FFT"]
        (folder / "hpccoutf.txt").unlink()
        return seconds

    cases = {
        "LAMMPS": ([applications.lammps(), "-in", "in.lj", "-log", "none"], applications.lammps_seconds),
        "HPCG": ([applications.hpcg(programs), 48, 48, 48, 0], lambda _: applications.hpcg_seconds(folder)),
        "FFT": ([build_hpcc()], fft_seconds),
    }
    run([*TWO_CORES, EMUCALIB, "--out", "measurements", "--only", "messages", "--budget", 60], folder)
    platform = fit(folder)
    for name, (command, seconds_in) in cases.items():
        # In turns, since the machine's speed drifts.
        measured, predicted = [], []
        for _ in range(5):
            measured.append(seconds_in(run([*TWO_CORES, *command], folder).stdout))
            predicted.append(seconds_in(emurun(2, "--platform", platform, *command, folder=folder).stdout))
        print(f"{name}: real {measured}, predicted {predicted}")
        yield compare(name, statistics.median(predicted), statistics.median(measured), 0.1)


def main():
    parts = {"steps": steps_of_known_work, "lulesh": lulesh_on_many, "real": beside_real_runs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="a folder with the tarballs of LULESH 2.0 and HPCG 3.1")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()

    folder = Path(tempfile.mkdtemp(prefix="measured-time-", dir=BUILD))
    verdicts = []
    for name in [arguments.only] if arguments.only else parts:
        verdicts += parts[name](subfolder(folder, name), arguments.programs)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
