"""Runs one test under the real library or emurun, and judges it by the rule of the suite's own driver.

Our limits are on CPU time, so that a busy machine does not change a verdict.
"""

import dataclasses
import hashlib
import json
import math
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from mpich_suite.testlists import Test
from mpich_suite.tree import ROOT, Tree

REFERENCE_CPU_SECONDS = 10  # shared evenly among the ranks
EMURUN_CPU_SECONDS = 30
WALL_SECONDS = 300  # for a run that hangs without using the CPU
TIMED_OUT = 124
# mpiexec kills the other ranks when one reaches the limit, and ORs their signals.
OUT_OF_CPU = (-signal.SIGXCPU, signal.SIGXCPU | signal.SIGKILL)
OUTPUT_BYTES = 200_000


@dataclasses.dataclass
class Verdict:
    failure: str | None
    cpu_seconds: float
    transcript: str


def why_failed(test: Test, status: int, output: str) -> str | None:
    if status < 0:
        return f"ended by signal {-status} ({signal.strsignal(-status)})"
    lines = output.splitlines()
    notes = [line for line in lines if line.startswith("emurun: ")]
    if test.expects_failure:
        # Any failure satisfies the suite, but emurun giving up is not the one that the test is about.
        gave_up = [note for note in notes if re.search(r"support|implement|internal error|deadlock|crash", note)]
        return gave_up[0] if gave_up else "ended with status 0, but should fail" if status == 0 else None
    said = [line.strip() for line in lines if not re.search(r"^emurun: |FORTRAN STOP|^\s*Test Passed\s*$", line)]
    success = next((line for line in said if line in ("No Errors", "No errors")), None)
    if success:
        said.remove(success)
    if status != 0:
        causes = [note for note in notes if not re.search("uncalibrated|of simulated time; host", note)]
        return ": ".join([f"status {status}", *(causes[:1] or [line for line in said if line.strip("=")][:1])])
    if said:
        return f"unexpected output: {next(filter(None, said), 'an empty line')}"
    return None if success else 'did not print "No Errors"'


def run(test: Test, launcher: list[str], binary: Path, cpu_limit: int) -> Verdict:
    """The CPU limit holds for each process."""
    settings = [f"MPIEXEC_TIMEOUT={test.time_limit}", *test.environment]
    command = ["env", *settings, *launcher, "-n", str(test.ranks), str(binary), *test.arguments]
    limits = ["timeout", "--kill-after=5", str(WALL_SECONDS)]
    limits += ["prlimit", "--core=0", f"--cpu={cpu_limit}:{cpu_limit + 2}", f"--fsize={2**33}"]
    with tempfile.TemporaryDirectory(prefix="mpich-suite.") as folder, tempfile.TemporaryFile() as log:
        # A test that spawns looks for itself in the current folder.
        Path(folder, binary.name).symlink_to(binary)
        process = subprocess.Popen(limits + command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, wait_status, usage = os.wait4(process.pid, 0)
        status = process.returncode = os.waitstatus_to_exitcode(wait_status)
        log.seek(0)
        output = log.read(OUTPUT_BYTES).decode(errors="replace")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    failure = why_failed(test, status, output)
    if status == TIMED_OUT:
        failure = f"still running after {WALL_SECONDS} s"
    elif "CPU time limit exceeded" in output or (failure and status in OUT_OF_CPU):
        failure = "over the limit on CPU time"
    return Verdict(failure, cpu_seconds, f"$ {shlex.join(command)}\n{output}")


def under_emurun(tree: Tree, test: Test, emurun: Path, patience: float) -> Verdict:
    # The tests of shared windows prove nothing unless ranks share a host.
    platform = ["--platform", str(ROOT / "tests/bindings/eight_slots.toml")] if "rma" in test.program.split("/") else []
    return run(test, [str(emurun), *platform], tree.binary(test.program), math.ceil(patience * EMURUN_CPU_SECONDS))


def record_of(tree: Tree, test: Test) -> Path:
    return tree.cache / "verdicts" / f"{hashlib.sha256(str(test).encode()).hexdigest()[:20]}.json"


def remembered(tree: Tree, test: Test) -> Verdict | None:
    record = record_of(tree, test)
    return Verdict(**json.loads(record.read_text())) if record.exists() else None


def real_launcher(tree: Tree) -> list[str]:
    # Warnings would count as unexpected output, and spare emurun a test that the library gets right.
    if tree.library == "openmpi":
        settings = {"pml": "ob1", "btl": "self,vader,tcp", "btl_tcp_if_include": "lo", "mpi_yield_when_idle": "1"}
        flags = [word for setting in settings.items() for word in ("--mca", *setting)]
        return ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", *flags]
    return ["mpiexec.mpich", "-genv", "LD_PRELOAD", str(tree.yield_when_idle()), "-genv", "UCX_LOG_LEVEL", "error"]


def under_real_library(tree: Tree, test: Test, patience: float) -> Verdict:
    """Also remembers the verdict."""
    # One of the tests that must fail spins until mpiexec's own time limit ends it.
    cpu_limit = EMURUN_CPU_SECONDS if test.expects_failure else REFERENCE_CPU_SECONDS / test.ranks
    verdict = run(test, real_launcher(tree), tree.binary(test.program), math.ceil(patience * cpu_limit))
    record = record_of(tree, test)
    record.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=record.parent, delete=False) as draft:
        json.dump(dataclasses.asdict(verdict), draft)
    Path(draft.name).replace(record)
    return verdict
