"""What the readers of benchmarks share: a file with its job's shape, and what has been found in it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from emutools.errors import InputError
from emutools.fit.benchmarks.results import Timing

# No benchmark prints the size of the caches. These are about twice those of current processors.
BEYOND_CACHES = 128 << 20  # bytes of all arrays on a host
BEYOND_CACHES_OF_A_CORE = 8 << 20
DIRECTIONS = {"uniband": 1, "biband": 2}
LIKE_A_ROW = re.compile(r"\s*\d[\d.,]*\s+\S*\d")
NO_SUCH_PATTERN = "emufit does not fit such tests"


@dataclass(frozen=True)
class Output:
    path: Path
    hosts: int | None = None  # from --nodes
    ranks_per_host: int | None = None  # from --ppn


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    text: str  # without the launcher's label, and with no space at its end
    rank: str  # as in the label, if there is one
    unfinished: bool  # no newline ends it: a killed writer may have cut it anywhere


@dataclass
class Findings:
    """Of one benchmark in one file."""

    output: Output
    timings: list[Timing] = field(default_factory=list)
    figures: list[tuple[str, int, float]] = field(default_factory=list)  # a field of Results, busy cores, the value
    remarks: list[str] = field(default_factory=list)
    omissions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by reason

    def error(self, line: Line, message: str) -> InputError:
        return InputError(f"{self.output.path}:{line.number}: {message}")

    def leave_out(self, what: str, reason: str) -> None:
        self.omissions[reason].append(what)

    def is_whole(self, row: Line, header: Line) -> bool:
        """Columns are aligned to the right, so a whole row is as long as its header."""
        if cut := row.unfinished and len(row.text) < len(header.text):
            self.leave_out(f"line {row.number}", "the file is cut short")
        return not cut

    def leave_out_damaged(self, row: Line) -> None:
        self.leave_out(f"line {row.number}", "the numbers are not as the benchmark prints them")

    def ranks_per_host(self, ranks: int, line: Line) -> int | None:
        """In a job of so many ranks; None if the command line does not tell."""
        hosts, each = self.output.hosts, self.output.ranks_per_host
        if hosts and not each:
            each = max(ranks // hosts, 1)
        if each and (ranks != hosts * each if hosts else ranks % each):
            options = {"--nodes": hosts, "--ppn": self.output.ranks_per_host}
            given = " ".join(f"{option} {value}" for option, value in options.items() if value)
            raise self.error(
                line,
                f"this job had {ranks} ranks, which does not fit {given}. "
                "Put the job's own --nodes and --ppn before this file. Every host must have had as many ranks.",
            )
        return 1 if ranks == 1 else each

    def assume_two_hosts(self) -> int:
        self.remarks.append(
            "the point-to-point tests are taken to have run between two hosts. "
            "If they ran within one, put --nodes 1 before the file."
        )
        return 2

    def exceeds_caches(self, what: str, size: int, cores: int, remedy: str) -> bool:
        """`size` is the bytes of all the arrays on one host."""
        needed = max(BEYOND_CACHES, cores * BEYOND_CACHES_OF_A_CORE)
        if size < needed:
            reason = f"arrays of {size / 2**20:.3g} MiB on a host may fit its caches"
            self.leave_out(what, f"{reason}. {remedy} until they take {needed >> 20} MiB or more")
        return size >= needed
