"""The case that is checked, and what becomes of one run of it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from emutools.errors import InputError
from emutools.inputs import refuse_newer

SUMMARY_FORMAT = 1


@dataclass(frozen=True)
class Messages:
    count: int
    size: int
    digest: str


@dataclass(frozen=True)
class Summary:
    outcome: str
    messages: Messages
    simulated_seconds: float
    cpu_seconds: float
    peak_memory_bytes: int
    results_are_real: bool


@dataclass(frozen=True)
class Run:
    status: int | None  # None if it had to be stopped
    wall_seconds: float
    output: list[str]  # the last lines of its standard output
    errors: list[str]  # and of its standard error
    summary: Summary | None

    @property
    def succeeded(self) -> bool:
        return self.status == 0 and self.summary is not None and self.summary.outcome == "finished"


@dataclass(frozen=True)
class Limits:
    """What a profile may change."""

    tolerance: float  # of the time; and of the bytes, if sizes vary
    sizes_vary: bool

    def is_near(self, value: float, real: float) -> bool:
        return abs(value - real) <= self.tolerance * real

    def same_messages(self, run: Run, real: Run) -> bool:
        if not (run.succeeded and run.summary and real.summary):
            return False
        sent, wanted = run.summary.messages, real.summary.messages
        return sent == wanted or self.sizes_vary and sent.count == wanted.count and self.is_near(sent.size, wanted.size)


def read_summary(path: Path) -> Summary:
    keys = json.loads(path.read_bytes())
    refuse_newer("emurun's summary", keys["format"], SUMMARY_FORMAT)
    return Summary(
        keys["outcome"],
        Messages(keys["messages"], keys["bytes"], keys["message_digest"]),
        keys["simulated_seconds"],
        keys["cpu_seconds"],
        keys["peak_memory_bytes"],
        keys["results_are_real"],
    )


def last_lines(path: Path) -> list[str]:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 65536))
        return stream.read().decode(errors="replace").splitlines()


def rewindable_input() -> BinaryIO | None:
    """Every run must read the same input, which only a file can give."""
    return sys.stdin.buffer if sys.stdin and not sys.stdin.isatty() and sys.stdin.seekable() else None


@dataclass(frozen=True)
class Case:
    emurun: str
    options: Sequence[str]
    shortcuts: Sequence[str]  # options that give up real results, as a profile does
    command: Sequence[str]
    scratch: Path

    def run_for_real(self) -> Run:
        return self.run(["--profile=none"], None)

    def run_with(self, profile: str, patience: float) -> Run:
        return self.run([*self.shortcuts, f"--profile={profile}"], patience)

    def run(self, extra: Sequence[str], patience: float | None) -> Run:
        summary, output, errors = (self.scratch / name for name in ("summary.json", "output", "errors"))
        summary.unlink(missing_ok=True)
        source = rewindable_input()
        if source:
            os.lseek(source.fileno(), 0, os.SEEK_SET)
        started = time.monotonic()
        with output.open("wb") as stdout, errors.open("wb") as stderr:
            process = subprocess.Popen(
                [self.emurun, *self.options, *extra, f"--summary={summary}", "--", *self.command],
                stdin=source or subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                process_group=0,  # so that what a wrapper script has started can be stopped with it
            )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(patience)
        finally:
            status = process.poll()
            if status is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        run = Run(
            status,
            time.monotonic() - started,
            last_lines(output),
            last_lines(errors),
            read_summary(summary) if summary.exists() else None,
        )
        if run.summary and run.summary.outcome == "interrupted":
            raise InputError("a run was interrupted, by a signal or a full disk, so there is no verdict. Try again.")
        return run
