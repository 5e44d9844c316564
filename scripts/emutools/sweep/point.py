"""One emurun command in a folder of its own, and what becomes of it.

The folder holds all that another machine needs to run the point:

    point.json     the command
    work/          where it runs, with its input files
    stdout, stderr, summary.json
    result.json    written last and whole, so a point without it has not run
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from emutools.check.case import SUMMARY_FORMAT, last_lines
from emutools.emurun import OUTPUT_OPTIONS
from emutools.inputs import refuse_newer
from emutools.output import one_line, write_whole
from emutools.sweep.contents import stamp
from emutools.sweep.reads import ReadWatch

FORMAT = 1
WARNING_SEPARATOR = " | "  # within a cell of a table
FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# Or a run would go on for hours after a kill -9 of the tool that started it.
WITHIN_THIS_PROCESS = ("setpriv", "--pdeathsig=KILL", "--")


@dataclass(frozen=True)
class Point:
    """It runs in `folder`/work, so paths are absolute or among `files`. The folder is emptied first."""

    folder: Path
    options: Sequence[str]  # of emurun, with -np and without --summary
    command: Sequence[str]  # the program and its arguments
    files: Mapping[str, bytes] = field(default_factory=dict)
    label: str = ""  # for the progress lines
    watched: Sequence[Path] = ()  # other files that the result depends on, besides emurun and the program
    stdin: bytes = b""
    surroundings: Path | None = None  # a folder whose entries the program sees too, through links
    notes_reads: bool = False  # which files of the surroundings it reads


@dataclass(frozen=True)
class Result:
    folder: Path
    # finished, stopped, deadlock, aborted, crashed, failed, refused, timeout, killed or lost
    outcome: str
    cause: str = ""
    summary: Mapping[str, Any] = field(default_factory=dict)  # emurun's, if it wrote one
    read: Mapping[str, str] | None = None  # the digests of the files that it read, if those were noted

    @property
    def seconds(self) -> float | None:
        """Only a run that finished with status 0 has a time."""
        return float(self.summary["simulated_seconds"]) if self.outcome == "finished" else None

    @property
    def warnings(self) -> list[str]:
        return [one_line(str(warning)) for warning in self.summary.get("warnings", [])]

    def stdout(self) -> str:
        return (self.folder / "stdout").read_text(errors="replace")


def write_json(path: Path, keys: Mapping[str, Any]) -> None:
    write_whole({path: (json.dumps({"format": FORMAT, **keys}, indent=1) + "\n").encode()})


def read_json(path: Path, newest: int = FORMAT) -> dict[str, Any]:
    """Empty if the file is missing, or is not what we wrote, as after a power cut."""
    try:
        keys = json.loads(path.read_bytes())
    except (FileNotFoundError, RecursionError, ValueError):
        return {}
    if not isinstance(keys, dict):
        return {}
    refuse_newer(path, keys.get("format"), newest)
    return keys if keys.get("format") == newest else {}


def prepare(point: Point, order: Mapping[str, Any]) -> None:
    # First, or a kill halfway through would leave a result without its output.
    (point.folder / "result.json").unlink(missing_ok=True)
    if point.folder.exists():
        shutil.rmtree(point.folder)
    (point.folder / "work").mkdir(parents=True)
    for name, content in point.files.items():
        (point.folder / "work" / name).write_bytes(content)
    if point.stdin:
        (point.folder / "stdin").write_bytes(point.stdin)
    write_json(point.folder / "point.json", order)


def record(
    folder: Path,
    outcome: str,
    cause: str,
    summary: Mapping[str, Any] | None = None,
    read: Mapping[str, str] | None = None,
) -> Result:
    write_json(folder / "result.json", {"outcome": outcome, "cause": cause, "summary": summary or {}, "read": read})
    return Result(folder, outcome, cause, summary or {}, read)


def recorded(folder: Path) -> Result | None:
    keys = read_json(folder / "result.json")
    if not {"outcome", "cause", "summary"} <= keys.keys():
        return None
    return Result(folder, keys["outcome"], keys["cause"], keys["summary"], keys.get("read"))


def last_words(folder: Path) -> str:
    """The end of what the run said, less emurun's routine lines."""
    routine = ("of simulated time; host time", "uncalibrated", "only its timing means something", "is no prediction")
    for name in ("stderr", "stdout"):
        lines = [line for line in last_lines(folder / name) if line.strip() and not any(r in line for r in routine)]
        if lines:
            # emurun's own reports start with the cause, and may go on for many lines.
            ours = [number for number, line in enumerate(lines) if line.startswith(("emurun: ", "emuscale: "))]
            start = max(0, ours[-1] - lines[ours[-1]].startswith("emurun")) if ours else max(0, len(lines) - 3)
            return one_line(" ".join(lines[start : start + 4]))[:400]
    return ""


def judge(status: int, summary: Mapping[str, Any], words: str) -> tuple[str, str]:
    outcome = summary.get("outcome")
    # A wrapper may hide the signal behind any status.
    if outcome == "interrupted" and -status not in FROM_OUTSIDE:
        return "killed", f"interrupted before its end: {words}"
    if status == 0 and outcome == "finished":
        return "finished", ""
    if status == 0 and outcome == "stopped":
        return "stopped", f"stopped at {summary['simulated_seconds']:g} s, before its end"
    if -status in FROM_OUTSIDE:
        return "killed", f"killed by {signal.Signals(-status).name}, from outside or for lack of memory"
    if status == 0 and not summary:
        return "failed", "the run wrote no summary. Is this an MPI program, dynamically linked with MPICH?"
    cause = f"status {status if status >= 0 else 128 - status}" + (f": {words}" if words else "")
    # The summary calls both a crash and an MPI_Abort "aborted".
    if outcome in (None, "aborted") and not 0 <= status <= 128 and "MPI_Abort" not in words:
        return "crashed", cause
    if outcome in ("deadlock", "aborted"):
        return str(outcome), cause
    return "refused" if status == 2 and not summary else "failed", cause


def wait(process: "subprocess.Popen[bytes]", timeout: float | None, stop: threading.Event) -> int | None:
    """The status, or None if the process had to be ended."""
    started = time.monotonic()
    while not stop.is_set() and (timeout is None or time.monotonic() - started < timeout):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(0.1)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return None


def link_surroundings(order: Mapping[str, Any], work: Path) -> list[Path]:
    if not order["surroundings"]:
        return []
    outputs = {word.partition("=")[2] for word in order["options"] if word.partition("=")[0] in OUTPUT_OPTIONS}
    names = set(os.listdir(order["surroundings"])) - set(os.listdir(work)) - outputs
    for name in names:
        (work / name).symlink_to(Path(order["surroundings"], name))
    return [work / name for name in names]


def execute(folder: Path, stop: threading.Event) -> Result | None:
    """Runs a prepared point. If `stop` ends it, nothing is recorded."""
    order = read_json(folder / "point.json")
    summary = folder / "summary.json"
    summary.unlink(missing_ok=True)  # Slurm may run a task again
    links = link_surroundings(order, folder / "work")
    watch = ReadWatch(Path(order["surroundings"]), links) if order.get("notes_reads") else None
    source = folder / "stdin" if (folder / "stdin").exists() else Path(os.devnull)
    command = [*WITHIN_THIS_PROCESS, order["emurun"], *order["options"], f"--summary={summary}", "--"]
    with source.open("rb") as stdin, (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
        process = subprocess.Popen(
            command + order["command"], cwd=folder / "work", stdin=stdin, stdout=stdout, stderr=stderr, process_group=0
        )
    status = wait(process, order["timeout"], stop)
    # Slurm signals the program too, which may then end early as if all were well.
    is_cut_short = stop.is_set()
    read = watch.finish() if watch else None
    for link in links:
        if link.is_symlink():
            link.unlink()
    if is_cut_short:
        return None
    for path, before in order["stamps"].items():
        if stamp(Path(path)) != before:
            return record(folder, "lost", f"{path} changed while the sweep ran")
    if status is None:
        return record(folder, "timeout", f"still running after {order['timeout']:g} s of the host's time", read=read)
    keys = read_json(summary, SUMMARY_FORMAT)
    outcome, cause = judge(status, keys, last_words(folder))
    return record(folder, outcome, cause, None if outcome == "killed" else keys, read)
