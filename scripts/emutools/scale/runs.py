"""Makes the real runs that emuscale learns from, and keeps each in a folder for as long as it holds.

Besides what a sweep's point has, the folder holds the lesson in work/, and learnt.json: the speed of the simulated
cores, and the files that the run has read.
"""

import contextlib
import fcntl
import math
import os
import re
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from emutools.inputs import note_inputs
from emutools.output import one_line
from emutools.scale.lesson import Lesson
from emutools.scale.player import Player, Seat
from emutools.scale.request import OF_MACHINE, Request
from emutools.sweep.plan import Plan
from emutools.sweep.point import Point, Result, execute, prepare, read_json, recorded, stamp, write_json
from emutools.sweep.running import Runner, digest, emurun_files, identity, order_for

LESSON = "emuscale-lesson"
SECONDS_BETWEEN_LINES = 20
# They differ from one login, shell or batch job to the next, and steer no program.
PASSING_VARIABLES = re.compile(
    r"_|SHLVL|(OLD)?PWD|(COLOR)?TERM.*|COLUMNS|LINES|DISPLAY|WINDOW.*|STY|HOSTNAME|TMPDIR|ENVIRONMENT|EMURUN_LESSON"
    r"|(SSH|XDG|DBUS|TMUX|SLURMD?|GPG|VSCODE|SYSTEMD)(_.*)?"
)


def say(text: str) -> None:
    print(f"emuscale: {one_line(text)}", file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


class Failure(Exception):
    """The program did not finish."""

    def __init__(self, what: str, result: Result) -> None:
        super().__init__(f"{what} did not finish: {result.cause} Its output is in {result.folder}.")
        self.lacks_memory = result.outcome == "killed" or "out of memory" in result.cause


@dataclass
class Run:
    folder: Path
    ranks: int
    summary: Mapping[str, Any]
    core_speed: float
    options: Sequence[str]  # with which emureplay would run on the same machine

    @cached_property
    def lesson(self) -> Lesson:
        return Lesson(self.folder / "work" / LESSON, self.ranks)

    def lesson_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.lesson.folder.iterdir())


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Points of a sweep may need the same run at once."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def execute_with_progress(folder: Path, what: str, expected: float) -> Result:
    stop, started = threading.Event(), time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(execute, folder, stop)
            while not wait([running], SECONDS_BETWEEN_LINES).done:
                of = f" of about {duration(expected)}" if expected else ""
                say(f"  {what}: {duration(time.monotonic() - started)}{of}")
        finally:
            stop.set()
    result = running.result()
    assert result
    return result


def sources_of(folder: Path) -> dict[str, list[int]]:
    """Those in the current folder have their names from there, as the program would find them in another."""
    names = os.fsdecode((folder / "work" / LESSON / "sources").read_bytes()).split("\0")
    outside = (folder.resolve(), "/proc", "/sys", "/dev")
    paths = [path for path in map(Path, names) if path.is_file() and not any(map(path.is_relative_to, outside))]
    here = Path.cwd()
    return {str(path.relative_to(here) if path.is_relative_to(here) else path): stamp(path) for path in paths}


class Runs:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.folder = request.real.out
        self.player = Player(request.real.emurun, request.playing_options(), self.folder)
        self.seat = self.player.seat(request.ranks)
        self.machine = request.filled([option for option in request.real.options if option.name in OF_MACHINE])
        self.made: list[Run] = []

    def like_seat(self, ranks: int) -> list[str]:
        """Few ranks may not fill a host. Each must still have the share of the caches that it has among many."""
        seat: Seat = self.player.seat(ranks)
        if seat.cache_of_rank == self.seat.cache_of_rank or not (seat.cache_of_rank and self.seat.cache_of_rank):
            return []
        return [f"--set=hosts.cache={round(seat.cache_of_host * self.seat.cache_of_rank / seat.cache_of_rank)}"]

    def name_of(self, point: Point, ranks: int) -> str:
        """Two shares of the caches give much the same traffic if they are within a factor of two."""
        options = [option for option in point.options if option.partition("=")[0] not in OF_MACHINE]
        seat = self.seat.cache_of_rank and round(math.log2(self.seat.cache_of_rank)), bool(self.seat.core_speed)
        code = [*emurun_files(self.request.real.emurun), Path(point.command[0])]
        environment = sorted(item for item in os.environ.items() if not PASSING_VARIABLES.fullmatch(item[0]))
        facts = [str(ranks), repr(seat), repr(environment), *map(digest, code)]
        return identity(replace(point, options=options), *facts)[:12]

    def machine_key(self, point: Point) -> list[str]:
        return [*self.machine, *map(digest, point.watched)]

    def kept(self, folder: Path, ranks: int, point: Point, is_portable: bool) -> Run | None:
        result, learnt = recorded(folder), read_json(folder / "learnt.json")
        if not (result and learnt) or any(stamp(Path(name)) != then for name, then in learnt["sources"].items()):
            return None
        # The costs of skipped code are those of one platform.
        if not (is_portable and result.summary["results_are_real"]) and learnt["machine"] != self.machine_key(point):
            return None
        note_inputs(learnt["sources"], "file")
        return Run(folder, ranks, result.summary, learnt["core_speed"], learnt["options"])

    def execute(self, point: Point, what: str, expected: float) -> Result:
        prepare(point, order_for(point, Runner(self.request.real.emurun)))
        result = execute_with_progress(point.folder, what, expected)
        if result.outcome not in ("finished", "stopped"):
            raise Failure(what, result)
        return result

    def run(self, plan: Plan, ranks: int, expected: float = 0) -> Run:
        kind = "real" if plan is self.request.real else "small"
        what = f"the {kind} problem on {ranks:,} rank{'s' * (ranks > 1)}"
        point, _ = plan.point(self.request.setting(ranks))
        # Only its calls are wanted. They may depend on which ranks share a host.
        is_largest = ranks == self.request.ranks
        point = replace(point, options=[*point.options, *["--compute=ignore"] * is_largest])
        folder = self.folder / f"{kind}-np{ranks}-{self.name_of(point, ranks)}"
        with held(folder):
            if run := self.kept(folder, ranks, point, not is_largest):
                say(f"{what}: learnt before")
            else:
                say(what + (f": about {duration(expected)}" if expected >= 5 else ""))
                run = self.learn(replace(point, folder=folder), ranks, what, expected)
        self.made.append(run)
        return run

    def learn(self, point: Point, ranks: int, what: str, expected: float) -> Run:
        cache = self.like_seat(ranks)
        options = [*point.options, *cache, f"-np={ranks}", f"--record={LESSON}", "-genv=EMURUN_LESSON=1"]
        result = self.execute(replace(point, options=options), what, expected)
        sources = sources_of(point.folder)
        note_inputs(sources, "file")
        run = Run(point.folder, ranks, result.summary, self.seat.core_speed, [*self.player.options, *cache])
        learnt = {"machine": self.machine_key(point), "core_speed": run.core_speed, "options": run.options}
        write_json(point.folder / "learnt.json", learnt | {"sources": sources})
        return run

    def emulate_whole(self) -> Result:
        request = self.request
        point, _ = request.real.point(request.setting(request.ranks))
        outputs = [
            replace(option, value=os.path.abspath(option.value)) if option.name == "--trace" else option
            for option in request.outputs
        ]
        options = [*point.options, *request.filled(outputs), f"-np={request.ranks}"]
        folder = self.folder / f"whole-np{request.ranks}-{identity(point)[:12]}"
        with held(folder):
            return self.execute(
                replace(point, folder=folder, options=options), f"the run on {request.ranks:,} ranks", 0
            )
