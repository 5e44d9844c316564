"""Measures what a command costs the host, in the same way for emurun and for any other simulator."""

import json
import os
import re
import resource
import select
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from support import hpl
from support.runs import EMURUN, ENVIRONMENT


@dataclass
class Cost:
    seconds: float  # of CPU, user and system, over all the command's processes
    samples: list  # of memory, in bytes
    stdout: str
    finished: bool  # and not cut off by its limit
    summary: dict | None = None

    @property
    def megabytes(self):
        # emurun also watches its own memory, and may have seen a peak between two samples.
        return max([self.summary["peak_memory_bytes"] if self.summary else 0, *self.samples]) / 1e6

    @property
    def messages(self):
        return self.summary["messages"]


def memory_of(pid):
    """Proportional set size plus page tables of a process and its descendants, in bytes."""
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_text() + Path(f"/proc/{pid}/status").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError, PermissionError):  # it is ending
        return 0
    sizes = re.findall(r"^(?:Pss|VmPTE):\s+(\d+) kB", text, re.MULTILINE)
    return 1024 * sum(map(int, sizes)) + sum(map(memory_of, children))


def sample_until_exit(pid, interval):
    """Samples every `interval` seconds, aloud; or, without one, often at first and ever more rarely."""
    samples, start, spent = [], time.monotonic(), 0
    with os.fdopen(os.pidfd_open(pid)) as ended:
        # A sample walks the page tables and holds up the process's own mmap calls, so it has to be rare beside them.
        while not select.select([ended], [], [], interval or max(0.002, (time.monotonic() - start) / 20, 10 * spent))[
            0
        ]:
            before = time.thread_time()
            if size := memory_of(pid):
                samples.append(size)
                if interval:
                    print(f"{time.monotonic() - start:7.0f} s  {size / 1e6:6.0f} MB", flush=True)
            spent = time.thread_time() - before
    return samples


def measure(command, folder, *, cpu_limit=None, interval=None):
    """Ends the benchmark if the command fails, unless that is for reaching `cpu_limit` seconds."""
    command = [str(word) for word in command]

    def set_limit():
        if cpu_limit:
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_limit, cpu_limit))

    with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, preexec_fn=set_limit, **streams)
    samples = sample_until_exit(process.pid, interval)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    seconds = usage.ru_utime + usage.ru_stime
    # The kernel enforces the limit by counting ticks, which can run ahead of the exact time.
    if process.returncode != 0 and not (cpu_limit and seconds > 0.9 * cpu_limit):
        complaint = (folder / "stderr").read_text()[-3000:]
        sys.exit(f"{shlex.join(command)} ended with status {process.returncode}:\n{complaint}")
    return Cost(seconds, samples, (folder / "stdout").read_text(), finished=process.returncode == 0)


def typical(run, seconds=2):
    """Repeats a short run up to seven times, or for that long, and returns the one with the median CPU time."""
    runs = [run()]
    while len(runs) % 2 == 0 or (len(runs) < 7 and sum(each.seconds for each in runs) < seconds):
        runs.append(run())
    return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]


@dataclass
class Emulator:
    """A build of emurun, the options that all its runs get, and the folder that they run in."""

    path: Path
    options: list
    folder: Path

    def run(self, ranks, *arguments, **how):
        command = [self.path, "-np", ranks, "--summary", "summary.json", *self.options, *arguments]
        cost = measure(command, self.folder, **how)
        if cost.finished:
            cost.summary = json.loads((self.folder / "summary.json").read_text())
        return cost

    def run_hpl(self, hpl_input, *options, **how):
        hpl_input.write(self.folder)
        return self.run(hpl_input.ranks, *options, hpl.xhpl(), **how)

    def compile(self, source, compiler="mpicc.mpich"):
        program = self.folder / f"{Path(source).stem}-{compiler}"
        if not program.exists():
            here = Path(__file__).resolve().parent
            measure([compiler, "-O2", f"-I{here.parents[1]}", here / source, "-o", program], self.folder)
        return program


def executable(path):
    """For argparse."""
    if not (os.path.isfile(path) and os.access(path, os.X_OK)):
        sys.exit(f"{path} is not a program; build emurun, or give the path of its launcher")
    return Path(path).resolve()


def parse_with_emulator(parser):
    """Adds --emurun to the parser, and gives the words after -- as `emurun_options`."""
    parser.add_argument("--emurun", type=executable, default=str(EMURUN), metavar="PATH", help="the build to measure")
    parser.epilog = "Options after -- go to emurun, as in: -- --network loggps"
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:end])
    options.emurun_options = words[end + 1 :]
    return options
