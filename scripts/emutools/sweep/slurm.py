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
from emutools.sweep.submission import QueueFull, submit_script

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
# scancel goes through the jobs one by one, so only a task that lives this much longer was spared.
SCANCEL_SECONDS = 3
WORKER = "import sys; sys.path.insert(0, sys.argv[1]); from emutools.sweep.slurm import work; work(sys.argv[2])"

Ticket = tuple[str, int]
UNLISTED = -1  # stands for the tasks of an array that squeue does not show


class Cancelled(InputError):
    """Somebody has cancelled all that was queued, so no more is submitted."""


@dataclass(frozen=True)
class Task:
    array: str  # its job id
    state: str


def ask(*command: str) -> str:
    # These variables would filter the queue, and hide our tasks.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        ended = subprocess.run(command, stdin=subprocess.DEVNULL, env=environment, capture_output=True)
    except FileNotFoundError:
        raise InputError(f"cannot find {command[0]}. Run this on a machine that submits to Slurm.") from None
    if ended.returncode != 0:
        raise InputError(f"{command[0]} failed: {one_line(ended.stderr.decode(errors='replace'))}")
    return ended.stdout.decode(errors="replace")


def configured_limits() -> tuple[int, int]:
    """The most tasks to put in one array, and to have in the queue."""
    configuration = ask("scontrol", "show", "config")
    limits = re.findall(r"(?:^MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", configuration, re.M)
    if not (largest := min(map(int, limits), default=0)):
        raise InputError("this Slurm allows no job arrays (MaxArraySize). Run the sweep inside one job instead.")
    jobs = re.search(r"^MaxJobCount\s*=\s*(\d+)", configuration, re.M)
    # That limit is for all users together.
    return largest, max(1, int(jobs[1]) // 2) if jobs else sys.maxsize


def has_other_jobs() -> bool:
    """The job in which this runs will not make room."""
    jobs = ask("squeue", "--me", "--all", "--noheader", "--format=%A").split()
    return bool(set(jobs) - {os.environ.get("SLURM_JOB_ID")})


def queue() -> dict[Ticket, Task]:
    lines = ask("squeue", "--me", "--all", "--noheader", "--array", "--states=all", "--format=%j %K %F %T")
    tasks: dict[Ticket, Task] = {}
    for name, indices, array, state in re.findall(r"^(emusweep-\w+) (\S+) (\d+) (\w+)$", lines, re.M):
        # Tasks that were cancelled before they started stay on one line, as in 2-5,7%4, or lose their index.
        if state == "CANCELLED":
            tasks[name, UNLISTED] = Task(array, state)
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", indices.partition("%")[0]):
            tasks |= {(name, index): Task(array, state) for index in range(int(first), int(last or first) + 1)}
    return tasks


def ticket_of(folder: Path) -> Ticket | None:
    keys = read_json(folder / "ticket.json")
    return (keys["name"], keys["index"]) if keys else None


def still_queued(folders: Sequence[Path]) -> dict[Path, Ticket]:
    tickets = {folder: ticket for folder in folders if not recorded(folder) and (ticket := ticket_of(folder))}
    tasks = queue() if tickets else {}
    # A task that was just cancelled is not one to wait for, but its folder is not free until it has ended.
    deadline = time.monotonic() + CONTROLLER_PATIENCE
    while time.monotonic() < deadline and any(
        each in tasks and tasks[each].state == "COMPLETING" for each in tickets.values()
    ):
        time.sleep(2)
        tasks = queue()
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
        self.unsent: list[Path] = []
        self.next_size = sys.maxsize
        self.has_met_limit = False
        self.cancelled_at: float | None = None

    def submit(self, folders: Sequence[Path]) -> None:
        name = f"emusweep-{uuid.uuid4().hex[:12]}"
        listing = self.logs / f"{name}.json"
        write_json(listing, {"folders": [str(folder) for folder in folders]})
        for index, folder in enumerate(folders):
            write_json(folder / "ticket.json", {"name": name, "index": index})
        # Slurm reads the whole path as a pattern, even the part that a relative one takes from --chdir.
        log = str(self.logs).replace("%", "%%") + "/%A_%a.log"
        ours = [f"--job-name={name}", f"--chdir={self.logs}", f"--output={log}"]
        ours.append(f"--array=0-{len(folders) - 1}" + (f"%{self.jobs}" if self.jobs else ""))
        if self.jobs and self.last_array:  # the limit holds within one array only
            ours.append(f"--dependency=afterany:{self.last_array}")
        worker = [sys.executable, "-c", WORKER, str(Path(__file__).resolve().parents[2]), str(listing)]
        self.waiting |= {folder: (name, index) for index, folder in enumerate(folders)}
        try:
            array = submit_script(["--ntasks=1", *self.options, *ours], f"#!/bin/sh\nexec {shlex.join(worker)}\n")
        except InputError:
            for folder in folders:
                del self.waiting[folder]
            raise
        self.last_array = array
        self.say(f"submitted {len(folders)} points as Slurm job {array}")

    def fill_queue(self, largest_array: int, most_queued: int) -> None:
        """Halves an array that is refused, until not even one task fits."""
        size = min(self.next_size, largest_array)
        self.next_size = 1
        growth, has_asked_again = 2, False
        while (size := min(size, len(self.unsent), most_queued - len(self.waiting))) > 0:
            try:
                self.submit(self.unsent[:size])
            except QueueFull as full:
                if size == 1 and not (self.waiting or full.counts_other_users or has_other_jobs()):
                    if has_asked_again:
                        raise InputError(
                            f"{full}. No job of yours is in the way, so waiting would not help. "
                            "Check the account, QOS and limits that you give with --sbatch."
                        ) from None
                    has_asked_again = True  # the last of them may have ended just now
                    continue
                if not self.has_met_limit:
                    self.say(f"Slurm limits the jobs in its queue, so the points go in as room appears ({full})")
                self.has_met_limit = True
                growth, size = 1, size // 2
            except InputError as error:
                if not self.waiting:
                    raise
                self.say(f"{error}; trying again when another point has ended")
                return
            else:
                del self.unsent[:size]
                self.next_size += size
                size = min(growth * size, largest_array)

    def ending(self, folder: Path, task: Task | None) -> Result | None:
        if task and task.state not in ENDED:
            return None
        result = recorded(folder)
        if not task or (result and result.outcome != "killed") or task.state == "COMPLETED":
            if result or time.monotonic() - self.missing_since.setdefault(folder, time.monotonic()) < FILE_DELAY:
                return result
            return record(
                folder,
                "lost",
                f"its Slurm task left no result. Was it cancelled, or do the nodes not share {self.logs.parent}?",
            )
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

    def collect(self, report: Callable[[Result], None]) -> bool:
        """Reports the points that have ended, and returns whether more may be submitted."""
        tasks = self.patient_queue()
        states = set()
        for folder, ticket in list(self.waiting.items()):
            task = tasks.get(ticket) or tasks.get((ticket[0], UNLISTED))
            states.add(task.state if task else "GONE")
            if result := self.ending(folder, task):
                del self.waiting[folder]
                report(result)
                if task.state == "CANCELLED" if task else result.outcome == "lost":
                    self.cancelled_at = time.monotonic()
        goes_on = bool(states - ENDED - {"COMPLETING", "GONE"})
        if (
            self.cancelled_at
            and time.monotonic() - self.cancelled_at > SCANCEL_SECONDS
            and (goes_on or "COMPLETED" in states)
        ):
            self.cancelled_at = None
        # A job that has ended may be forgotten, and then cannot be depended on.
        arrays = [
            tasks[each].array for each in self.waiting.values() if each in tasks and tasks[each].state not in ENDED
        ]
        self.last_array = max(arrays, key=int, default="")
        # What is still on its way out may turn out to be cancelled.
        return not self.cancelled_at and (goes_on or not self.waiting)

    def withdraw(self, report: Callable[[Result], None]) -> None:
        for name in {name for name, _ in self.waiting.values()}:
            try:
                ask("scancel", "--me", f"--name={name}")
            except InputError as error:
                self.say(f"{error}. Run scancel --name={name} yourself.")
        for folder in self.waiting:
            if (result := recorded(folder)) and result.outcome != "killed":
                report(result)

    def run(self, folders: Sequence[Path], report: Callable[[Result], None]) -> None:
        if "\\" in str(self.logs):
            raise InputError(f"Slurm cannot write its logs to {self.logs}. Use a folder with no backslash in its path.")
        self.logs.mkdir(parents=True, exist_ok=True)
        limits = configured_limits()
        self.unsent = list(folders)
        started, left_queued = time.monotonic(), sys.maxsize
        try:
            while True:
                may_submit = not self.waiting or self.collect(report)
                # Under --jobs each array waits for the one before, so many small ones would run too few at once.
                room_appeared = len(self.waiting) < left_queued and not (self.jobs and left_queued < sys.maxsize)
                if may_submit and (room_appeared or not self.waiting):
                    self.fill_queue(*limits)
                    left_queued = len(self.waiting)
                if not self.waiting and (self.cancelled_at or not self.unsent):
                    break
                time.sleep(min(LONGEST_PAUSE, 0.5 + (time.monotonic() - started) / 10))
        except (KeyboardInterrupt, SystemExit):
            self.withdraw(report)
            raise
        if self.cancelled_at:
            raise Cancelled(
                f"the jobs were cancelled: none is left in Slurm, and {len(self.unsent)} more points were not "
                "submitted. What finished is kept. Run the same command to finish the rest."
            )
