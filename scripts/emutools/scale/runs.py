"""Makes the real runs that emuscale learns from, and keeps each in a folder for as long as it holds.

Besides what a sweep's point has, the folder holds the lesson in work/, and learnt.json: the simulated machine, and
the files that the run has read.
"""

import contextlib
import fcntl
import os
import re
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from emutools.errors import InputError
from emutools.inputs import note_inputs
from emutools.output import one_line
from emutools.scale.lesson import Lesson
from emutools.scale.player import Player, Seat, Timing
from emutools.scale.request import OF_MACHINE, Request
from emutools.sweep.contents import digest, stamp
from emutools.sweep.plan import Plan, read_through
from emutools.sweep.point import Point, Result, execute, prepare, read_json, recorded, write_json
from emutools.sweep.running import Runner, emurun_files, identity, order_for

LESSON = "emuscale-lesson"
SECONDS_BETWEEN_LINES = 20
# On a platform whose memory has no limit, these let traffic be measured all the same, for other platforms.
AMPLE_MEMORY = ("--set=hosts.memory_bandwidth=1e18", "--set=hosts.cache=64MiB")
USUAL_CACHE_OF_RANK = 2 << 20
# They differ from one login, shell or batch job to the next, and steer no program.
PASSING_VARIABLES = re.compile(
    r"_|SHLVL|(OLD)?PWD|(COLOR)?TERM.*|COLUMNS|LINES|DISPLAY|WINDOW.*|STY|HOSTNAME|TMPDIR|ENVIRONMENT|EMURUN_LESSON"
    r"|(SSH|XDG|DBUS|TMUX|SLURMD?|GPG|VSCODE|SYSTEMD)(_.*)?"
)


def say(text: str) -> None:
    print(f"emuscale: {one_line(text)}", file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def size(memory: float) -> str:
    return f"{max(memory / 1e9, 0.1):.1f} GB"


class Failure(Exception):
    """The program did not finish."""

    def __init__(self, what: str, result: Result) -> None:
        super().__init__(f"{what} did not finish: {result.cause} Its output is in {result.folder}.")
        self.lacks_memory = result.outcome == "killed" or "out of memory" in result.cause
        # emurun has refused it, as it would any other number of ranks.
        self.is_final = self.lacks_memory or result.outcome == "refused"


@dataclass
class Run:
    folder: Path
    ranks: int
    summary: Mapping[str, Any]
    timing: Timing
    options: Sequence[str]  # with which emureplay would run on the same machine

    @cached_property
    def lesson(self) -> Lesson:
        return Lesson(self.folder / "work" / LESSON, self.ranks)

    def has_traffic_for(self, seat: Seat) -> bool:
        """Two shares of the caches give much the same if they are alike, or if both are small beside the data."""
        if not (seat.cache_of_rank and self.timing.real_core_speed):
            return True
        smaller, larger = sorted((seat.cache_of_rank, self.timing.seat.cache_of_rank))
        return bool(larger <= 2 * smaller or 8 * larger <= self.summary["peak_memory_bytes"] / self.ranks)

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
    outside = (str(folder.resolve()), "/proc", "/sys", "/dev")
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
        if "--compute=ignore" in map(str, self.request.real.options):
            return []
        options = [] if self.seat.cache_of_rank else [*AMPLE_MEMORY]
        seat, wanted = self.player.seat(ranks, *options), self.seat.cache_of_rank or USUAL_CACHE_OF_RANK
        if seat.cache_of_rank in (0, wanted):
            return options
        return [*options, f"--set=hosts.cache={round(seat.cache_of_host * wanted / seat.cache_of_rank)}"]

    def name_of(self, point: Point) -> tuple[str, str]:
        """Of the problem, and of the simulated machine."""
        options = [option for option in point.options if option.partition("=")[0] not in OF_MACHINE]
        code = [*emurun_files(self.request.real.emurun), Path(point.command[0])]
        environment = sorted(item for item in os.environ.items() if not PASSING_VARIABLES.fullmatch(item[0]))
        problem = identity(replace(point, options=options), repr(environment), *map(digest, code))
        platform_files = (file for option in self.machine for file in read_through(self.request.real.emurun, option))
        return problem[:12], identity(point, repr(self.seat), *map(digest, platform_files))[:8]

    def kept(self, folder: Path, ranks: int, is_same_machine: bool) -> Run | None:
        result, learnt = recorded(folder), read_json(folder / "learnt.json")
        if not (result and learnt) or any(stamp(Path(name)) != then for name, then in learnt["sources"].items()):
            return None
        timing = Timing(Seat(*learnt["seat"]), learnt["real_core_speed"])
        run = Run(folder, ranks, result.summary, timing, learnt["options"])
        if not (is_same_machine or learnt["is_portable"] and run.has_traffic_for(self.seat)):
            return None
        note_inputs(learnt["sources"], "file")
        return run

    def execute(self, point: Point, what: str, expected: float) -> Result:
        prepare(point, order_for(point, Runner(self.request.real.emurun)))
        result = execute_with_progress(point.folder, what, expected)
        if result.outcome not in ("finished", "stopped"):
            raise Failure(what, result)
        return result

    def run(self, plan: Plan, ranks: int, expected: float = 0, again: bool = False) -> Run:
        kind = "real" if plan is self.request.real else "small"
        what = f"the {kind} problem on {ranks:,} rank{'s' * (ranks > 1)}"
        point, _ = plan.point(self.request.setting(ranks))
        # Only its calls are wanted. They may depend on which ranks share a host.
        is_largest = ranks == self.request.ranks
        point = replace(point, options=[*point.options, *["--compute=ignore"] * is_largest])
        problem, machine = self.name_of(point)
        stem = f"{kind}{'-again' * again}-np{ranks}-{problem}"
        own = self.folder / f"{stem}-{machine}"
        with held(self.folder / stem):
            folders = [own, *([] if is_largest else sorted(self.folder.glob(f"{stem}-*")))]
            if run := next(filter(None, (self.kept(folder, ranks, folder == own) for folder in folders)), None):
                say(f"{what}: learnt before")
            else:
                say(what + (f": about {duration(expected)}" if expected >= 5 else ""))
                self.learn(replace(point, folder=own), ranks, what, expected)
                run = self.kept(own, ranks, True)
        if not run:
            raise InputError(f"a file that {what} reads keeps changing. Copy it to where nothing writes to it.")
        self.made.append(run)
        return run

    def learn(self, point: Point, ranks: int, what: str, expected: float) -> None:
        memory = self.like_seat(ranks)
        options = [*point.options, *memory, f"-np={ranks}", f"--record={LESSON}", "-genv=EMURUN_LESSON=1"]
        summary = self.execute(replace(point, options=options), what, expected).summary
        real_core_speed, asks_for_scaled_time = map(
            float, (point.folder / "work" / LESSON / "timing").read_text().split()
        )
        # The costs of skipped code are those of one platform.
        settings = [summary["settings"][key] for key in ("compute", "kernels", "profile")]
        states_seconds = settings == ["ignore", "run", "none"] and not asks_for_scaled_time
        learnt = {
            "seat": astuple(self.player.seat(ranks, *memory)),
            "real_core_speed": real_core_speed,
            "is_portable": summary["results_are_real"] or states_seconds,
            "options": [*self.player.options, *memory],
            "sources": sources_of(point.folder),
        }
        write_json(point.folder / "learnt.json", learnt)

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
