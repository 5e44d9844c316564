"""Runs a program under emurun, or under a real MPI for reference."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

from support import BUILD

EMURUN = BUILD / "launcher/emurun"
YIELD_WHEN_IDLE = BUILD / "tests/libyield-when-idle.so"
# With threads, OpenBLAS would fight the other tests for cores, and its rounding would depend on the host.
ENVIRONMENT = os.environ | {"OPENBLAS_NUM_THREADS": "1"}


@dataclass
class Run:
    command: list
    status: int
    stdout: str
    stderr: str
    summary: dict | None = None

    def __str__(self):
        return f"{shlex.join(self.command)}\nstatus {self.status}\n{self.stdout[-1500:]}\n{self.stderr[-3000:]}"


def run(command, folder, *, status=0, timeout=300, environment=ENVIRONMENT):
    """Fails the test unless the command ends with that status; None accepts any."""
    command = [str(word) for word in command]
    # timeout(1) signals the whole process group, so that a hung mpiexec leaves no ranks behind.
    limit = ["timeout", "--kill-after=5", str(timeout)]
    ended = subprocess.run(
        limit + command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    result = Run(command, ended.returncode, ended.stdout, ended.stderr)
    if result.status == 124:
        raise AssertionError(f"still running after {timeout} s: {result}")
    if status is not None and result.status != status:
        raise AssertionError(f"expected status {status}: {result}")
    return result


def emurun(ranks, *arguments, folder, **expectations):
    """Runs `emurun -np ranks arguments...` and reads its summary, if it wrote one."""
    summary = Path(folder) / "summary.json"
    summary.unlink(missing_ok=True)
    result = run([EMURUN, "-np", ranks, "--summary", summary, *arguments], folder, **expectations)
    if summary.exists():
        result.summary = json.loads(summary.read_text())
    return result


def mpiexec(ranks, *command, folder, **expectations):
    launcher = ["mpiexec.mpich", "-n", ranks, "-genv", "LD_PRELOAD", YIELD_WHEN_IDLE]
    return run([*launcher, *command], folder, **expectations)


def open_mpiexec(ranks, *command, folder, **expectations):
    settings = {"pml": "ob1", "btl": "self,vader", "mpi_yield_when_idle": "1"}
    launcher = ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks]
    launcher += [word for setting in settings.items() for word in ("--mca", *setting)]
    return run([*launcher, *command], folder, **expectations)


class TestInFolder(unittest.TestCase):
    """Gives each test an empty `self.folder`."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_within(self, fraction, actual, expected, what=None):
        self.assertAlmostEqual(actual, expected, delta=fraction * expected, msg=what)

    def assert_measures(self, fraction, measure, expected):
        """A virtual machine can lose half its speed for a while, so a time that is measured once gets more tries."""
        seen = []
        while len(seen) < 5:
            seen.append(measure())
            if abs(seen[-1] - expected) <= fraction * expected:
                return
        self.fail(f"none of {seen} is within {fraction:.0%} of {expected}")
