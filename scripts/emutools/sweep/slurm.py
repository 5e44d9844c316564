"""Runs prepared points as Slurm job arrays, through a file system that the nodes share.

Jobs outlive a sweep that is killed. So before an array is submitted, each of its points gets a ticket with the array's
unique name and its own index, and the next sweep waits for the tasks that are still queued.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from emutools.errors import InputError
from emutools.output import one_line
from emutools.sweep.point import Result, execute, read_json, record, recorded, write_json

ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
# NFS may hide another node's new file for this long.
FILE_DELAY = 60
# A controller that restarts must not cost the sweep.
CONTROLLER_PATIENCE = 600
LONGEST_PAUSE = 15
WORKER = "import sys; sys.path.insert(0, sys.argv[1]); from emutools.sweep.slurm import work; work(sys.argv[2])"

Ticket = tuple[str, int]


@dataclass(frozen=True)
class Task:
    array: str  # its job id
    state: str


def ask(*command: str, script: str = "") -> str:
    # These variables would filter the queue, and hide our tasks.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        ended = subprocess.run(command, input=os.fsencode(script), env=environment, capture_output=True)
    except FileNotFoundError:
        raise InputError(f"cannot find {command[0]}. Run this on a machine that submits to Slurm.") from None
    if ended.returncode != 0:
        raise InputError(f"{command[0]} failed: {one_line(ended.stderr.decode(errors='replace'))}")
    return ended.stdout.decode(errors="replace")


def largest_array() -> int:
    limits = re.findall(r"(?:^MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", ask("scontrol", "show", "config"), re.M)
    if not (largest := min(map(int, limits), default=0)):
        raise InputError("this Slurm allows no job arrays (MaxArraySize). Run the sweep inside one job instead.")
    return largest


def queue() -> dict[Ticket, Task]:
    lines = ask("squeue", "--me", "--all", "--noheader", "--array", "--states=all", "--format=%j %K %F %T")
    tasks: dict[Ticket, Task] = {}
    for name, indices, array, state in re.findall(r"^(emusweep-\w+) (\d\S*) (\d+) (\w+)$", lines, re.M):
        # Tasks that were cancelled before they started stay on one line, as in 2-5,7%4.
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", indices.partition("%")[0]):
            tasks |= {(name, index): Task(array, state) for index in range(int(first), int(last or first) + 1)}
    return tasks


def ticket_of(folder: Path) -> Ticket | None:
    keys = read_json(folder / "ticket.json")
    return (keys["name"], keys["index"]) if keys else None


def still_queued(folders: Sequence[Path]) -> dict[Path, Ticket]:
    tickets = {folder: ticket for folder in folders if not recorded(folder) and (ticket := ticket_of(folder))}
    tasks = queue() if tickets else {}
    return {folder: each for folder, each in tickets.items() if each in tasks and tasks[each].state not in ENDED}


def work(listing: str) -> None:
    """What a task of the array does, on its node."""
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    execute(Path(read_json(Path(listing))["folders"][int(os.environ["SLURM_ARRAY_TASK_ID"])]), stop)


class Arrays:
    def __init__(self, logs: Path, options: Sequence[str], jobs: int | None, say: Callable[[str], None]) -> None:
        self.logs, self.options, self.jobs, self.say = logs, options, jobs, say
        self.waiting: dict[Path, Ticket] = {}
        self.missing_since: dict[Path, float] = {}
        self.last_array = ""

    def submit(self, folders: Sequence[Path]) -> None:
        name = f"emusweep-{uuid.uuid4().hex[:12]}"
        listing = self.logs / f"{name}.json"
        write_json(listing, {"folders": [str(folder) for folder in folders]})
        for index, folder in enumerate(folders):
            write_json(folder / "ticket.json", {"name": name, "index": index})
            self.waiting[folder] = name, index
        # Slurm reads the whole path as a pattern, even the part that a relative one takes from --chdir.
        log = str(self.logs).replace("%", "%%") + "/%A_%a.log"
        ours = [f"--job-name={name}", f"--chdir={self.logs}", f"--output={log}", "--parsable"]
        ours.append(f"--array=0-{len(folders) - 1}" + (f"%{self.jobs}" if self.jobs else ""))
        if self.jobs and self.last_array:  # the limit holds within one array only
            ours.append(f"--dependency=afterany:{self.last_array}")
        worker = [sys.executable, "-c", WORKER, str(Path(__file__).resolve().parents[2]), str(listing)]
        try:
            answer = ask("sbatch", "--ntasks=1", *self.options, *ours, script=f"#!/bin/sh\nexec {shlex.join(worker)}\n")
            if not (number := re.search(r"^\d+", answer, re.M)):
                raise InputError("sbatch submitted no job. Check the options given to it.")
        except InputError:
            for folder in folders:
                del self.waiting[folder]
            raise
        self.last_array = number[0]
        self.say(f"submitted {len(folders)} points as Slurm job {self.last_array}")

    def ending(self, folder: Path, task: Task | None) -> Result | None:
        if task and task.state not in ENDED:
            return None
        result = recorded(folder)
        if not task or (result and result.outcome != "killed") or task.state == "COMPLETED":
            if result or time.monotonic() - self.missing_since.setdefault(folder, time.monotonic()) < FILE_DELAY:
                return result
            return record(folder, "lost", f"its Slurm task left no result. Do the nodes share {self.logs.parent}?")
        log = self.logs / f"{task.array}_{self.waiting[folder][1]}.log"
        return record(folder, "lost", f"Slurm ended its task as {task.state}" + (f"; see {log}" * log.exists()))

    def patient_queue(self) -> dict[Ticket, Task]:
        started = time.monotonic()
        while True:
            try:
                return queue()
            except InputError as error:
                if time.monotonic() - started > CONTROLLER_PATIENCE:
                    raise InputError(f"{error}. The jobs go on; run the same command to collect them.") from None
                self.say(f"{error}; trying again")
                time.sleep(LONGEST_PAUSE)

    def drain(self, report: Callable[[Result], None]) -> None:
        started = time.monotonic()
        while self.waiting:
            time.sleep(min(LONGEST_PAUSE, 0.5 + (time.monotonic() - started) / 10))
            tasks = self.patient_queue()
            for folder, ticket in list(self.waiting.items()):
                if result := self.ending(folder, tasks.get(ticket)):
                    del self.waiting[folder]
                    report(result)

    def run(self, folders: Sequence[Path], report: Callable[[Result], None]) -> None:
        if "\\" in str(self.logs):
            raise InputError(f"Slurm cannot write its logs to {self.logs}. Use a folder with no backslash in its path.")
        self.logs.mkdir(parents=True, exist_ok=True)
        size = largest_array()
        try:
            for first in range(0, len(folders), size):
                try:
                    self.submit(folders[first : first + size])
                except InputError as error:
                    if not self.waiting:
                        raise
                    self.say(f"{error}; trying again when the submitted points have run")  # a limit on queued jobs
                    self.drain(report)
                    self.last_array = ""
                    self.submit(folders[first : first + size])
            self.drain(report)
        except (KeyboardInterrupt, SystemExit):
            for name in {name for name, _ in self.waiting.values()}:
                ask("scancel", "--me", f"--name={name}")
            raise
