"""Runs a list of points, on local cores or under Slurm, and never runs one twice.

    runner = Runner(find_emurun(None), jobs=2)
    points = [Point(out / "nb128", ["-np", "4"], ["/path/xhpl"], files={"HPL.dat": text}, label="NB=128")]
    with locked(out):
        for result in run_points(points, runner):
            print(result.outcome, result.seconds, result.cause, result.summary, result.stdout())

A folder's result is reused if its command, its files, emurun, the program and the watched files are all the same;
otherwise the point runs again. KeyboardInterrupt or SystemExit ends the runs in progress, and keeps the rest.
"""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from emutools.emurun import find_emurun
from emutools.errors import InputError
from emutools.output import one_line, refuse_inputs
from emutools.sweep import slurm
from emutools.sweep.contents import digest, stamp
from emutools.sweep.point import Point, Result, execute, prepare, read_json, recorded

__all__ = ["Point", "Result", "Runner", "find_emurun", "locked", "measures_host", "run_points"]

# These say nothing about the point itself, or cost nothing to try again.
ALWAYS_RETRIED = ("killed", "lost", "refused")


@dataclass(frozen=True)
class Runner:
    emurun: str
    # Points at once. The default is one to a core; or, if any measures the host, one to a machine.
    jobs: int | None = None
    sbatch: Sequence[str] | None = None  # options for sbatch, maybe none; None runs on this machine
    timeout: float | None = None  # for each point, in the host's seconds
    retry_failed: bool = False
    name: str = "emusweep"  # starts each line of progress

    def say(self, text: str) -> None:
        print(f"{self.name}: {one_line(text)}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Creates the folder, and keeps a second sweep out of it. The lock ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another sweep is running in {folder}. Wait for it, or use another --out.") from None
        yield


def measures_host(options: Sequence[str]) -> bool:
    words = [part for word in options for part in word.split("=", 1)]
    last = dict(zip(words, words[1:], strict=False))
    return last.get("--compute") != "ignore" or last.get("--kernels") != "model"


@functools.cache
def emurun_files(emurun: str) -> list[Path]:
    """The launcher holds the shipped platforms, and the library the models."""
    launcher = Path(emurun).resolve()
    places = ("preload/libemu-preload.so", "lib*/emurun/libemu-preload.so", "lib/*/emurun/libemu-preload.so")
    found = [path for place in places for path in sorted(launcher.parent.parent.glob(place))]
    # An install has a link to its libraries beside these tools, whatever its folders are called.
    return [launcher, *(found or Path(__file__).resolve().parents[2].glob("lib/libemu-preload.so"))]


def identity(point: Point, *more: str) -> str:
    contents = {name: hashlib.sha256(content).hexdigest() for name, content in point.files.items()}
    parts = [list(point.options), list(point.command), contents, hashlib.sha256(point.stdin).hexdigest(), more]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def order_for(point: Point, runner: Runner) -> dict[str, object]:
    program = shutil.which(point.command[0])
    watched = [*emurun_files(runner.emurun), *([Path(program)] if program else []), *point.watched]
    return {
        "emurun": os.path.abspath(runner.emurun),
        "options": list(point.options),
        "command": list(point.command),
        "surroundings": str(point.surroundings or ""),
        "notes_reads": point.notes_reads,
        "timeout": runner.timeout,
        "stamps": {str(path.absolute()): stamp(path) for path in watched},
        "fingerprint": identity(point, *map(digest, watched)),
    }


def reusable(folder: Path, order: dict[str, object], runner: Runner) -> Result | None:
    before, result = read_json(folder / "point.json"), recorded(folder)
    if not result or before.get("fingerprint") != order["fingerprint"] or result.outcome in ALWAYS_RETRIED:
        return None
    if result.outcome == "timeout" and before["timeout"] != runner.timeout:
        return None
    return None if runner.retry_failed and result.outcome != "finished" else result


def run_locally(folders: Sequence[Path], jobs: int, report: Callable[[Result], None]) -> None:
    stop = threading.Event()
    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([pool.submit(execute, folder, stop) for folder in folders]):
            if result := future.result():
                report(result)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        stop.set()
        pool.shutdown()


def dispatch(
    points: Sequence[Point], queued: dict[Path, slurm.Ticket], runner: Runner, report: Callable[[Result], None]
) -> None:
    folders = [point.folder.absolute() for point in points if point.folder.absolute() not in queued]
    measuring = len(points) > 1 and any(measures_host(point.options) for point in points)
    alone = measuring and runner.jobs is None
    if alone:
        how = "one at a time" if runner.sbatch is None else "each on a whole node"
        runner.say(
            f"these points may measure the host's CPU time, so they run {how}. "
            "To run more at once, use --compute ignore --kernels model, or --jobs."
        )
    elif measuring and runner.jobs != 1:
        runner.say("warning: points that measure the host's CPU time slow each other, and predict longer times.")
    if runner.sbatch is None:
        run_locally(folders, 1 if alone else runner.jobs or len(os.sched_getaffinity(0)), report)
        return
    options = [*(["--exclusive"] if alone else []), *runner.sbatch]
    arrays = slurm.Arrays(points[0].folder.absolute().parent / "slurm", options, runner.jobs, runner.say)
    arrays.waiting |= queued
    arrays.run(folders, report)


def run_points(
    points: Sequence[Point],
    runner: Runner,
    on_result: Callable[[Result], None] = lambda _: None,
    vet: Callable[[Result], Result] = lambda result: result,
) -> list[Result]:
    """One result for each point, in their order. `on_result` sees each as it comes, the reused ones first.

    `vet` may put a lost result in the place of one that must not count.
    """
    by_folder = {point.folder.absolute(): point for point in points}
    orders = {folder: order_for(point, runner) for folder, point in by_folder.items()}
    # Before reading the results, or a task that ends in between would be run again.
    queued = slurm.still_queued(list(by_folder))
    for folder, (name, _) in queued.items():
        if runner.sbatch is None or read_json(folder / "point.json")["fingerprint"] != orders[folder]["fingerprint"]:
            raise InputError(f"Slurm still has points of an earlier run. Let them end, or run scancel --name={name}.")
    results: dict[Path, Result] = {}
    for folder, order in orders.items():
        if folder not in queued and (result := reusable(folder, order, runner)) and vet(result) is result:
            results[folder] = result
            on_result(result)
    reused, left = len(results), [folder for folder in by_folder if folder not in results]
    emptied = (file for folder in left if folder not in queued for file in folder.rglob("*") if not file.is_symlink())
    refuse_inputs(emptied, "Copy that out of the folder of the results, or use another --out.")
    for folder in left:
        if folder not in queued:
            prepare(by_folder[folder], orders[folder])
    adopted = f", of which Slurm still has {len(queued)}" if queued else ""
    runner.say(f"{len(by_folder)} points: {reused} done before, {len(left)} to run{adopted}")
    started = time.monotonic()

    def report(result: Result) -> None:
        results[result.folder] = result = vet(result)
        on_result(result)
        ending = f"{result.outcome}: {result.cause}" if result.seconds is None else f"{result.seconds:.6g} s"
        if result.outcome == "stopped":
            ending = f"stopped as asked, at {result.summary['simulated_seconds']:.6g} s"
        to_go = (time.monotonic() - started) * (len(by_folder) - len(results)) / (len(results) - reused)
        estimate = f" (about {timedelta(seconds=round(to_go))} left)" if to_go >= 5 else ""
        label = by_folder[result.folder].label or result.folder.name
        runner.say(f"[{len(results)}/{len(by_folder)}] {label}: {ending}{estimate}")

    if left:
        dispatch([by_folder[folder] for folder in left], queued, runner, report)
    return [results[point.folder.absolute()] for point in points]
