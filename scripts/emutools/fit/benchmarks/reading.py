"""Finds the output of benchmarks in the logs of jobs, and gathers what it measured."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from emutools.errors import InputError
from emutools.fit.benchmarks import hpcc, imb, osu, stream
from emutools.fit.benchmarks.findings import Findings, Line, Output
from emutools.fit.benchmarks.results import COLLECTIVES, Results, Timing
from emutools.inputs import read_text

__all__ = ["Output", "is_benchmark_output", "read_outputs"]


@dataclass(frozen=True)
class Benchmark:
    name: str
    banner: re.Pattern[str]  # in the first line of a run
    unknown: str
    read: Callable[[Findings, Sequence[Sequence[Line]]], None]


BENCHMARKS = [Benchmark(each.NAME, each.BANNER, each.UNKNOWN, each.read) for each in (osu, imb, hpcc, stream)]
# Of Open MPI's --tag-output, perhaps after a time; of Hydra's -l; and of srun's --label.
LABELS = (
    re.compile(r"(?:[\w :]{24}|\[[^]]{1,40}\])?(?P<label>\[[^],]{1,80},(?P<rank>\d+)\]<stdout>:)"),
    re.compile(r"(?P<label>\[(?P<rank>\d+)\] ?)"),
    re.compile(r" *(?P<rank>\d+):(?: |$)"),
)
# As Latin-1 reads them: UTF-8's byte order mark and a terminal's colours, and the spaces of a web page.
INVISIBLE = re.compile(r"\xef\xbb\xbf|\x1b\[[\d;]*[mK]")
NO_BREAK_SPACE = "\xc2\xa0"
FIGURES = {
    "core_bandwidth": "the memory bandwidth of one core",
    "memory_bandwidth": "the memory bandwidth of {} cores",
    "lone_dgemm": "dgemm on one core",
    "full_dgemm": "dgemm on {} cores at once",
}
FASTEST_NETWORK = 0.6e-6  # seconds of latency; shared memory takes less
MOST_LISTED = 12
MOST_NAMED = 3  # collectives


def read_log(path: Path) -> str:
    """The benchmarks print ASCII, and the rest of a log may be in any encoding."""
    return INVISIBLE.sub("", read_text(path, "latin-1")).replace(NO_BREAK_SPACE, " ")


def is_benchmark_output(path: Path) -> bool:
    """A pipe is not looked into, since that would empty it."""
    text = read_log(path) if path.is_file() else ""
    return any(benchmark.banner.search(text) for benchmark in BENCHMARKS)


def without_label(text: str) -> tuple[str, str]:
    """The text, and the rank that printed it."""
    for form in LABELS:
        if label := form.match(text):
            rest = text[label.end() :]
            # Some launchers label each write, and so the middle of a line too.
            return rest.replace(label["label"], "") if "label" in form.groupindex else rest, label["rank"]
    return text, ""


def split_runs(log: str) -> dict[Benchmark, list[list[Line]]]:
    """A run lasts until the same rank prints another banner."""
    runs: dict[Benchmark, list[list[Line]]] = defaultdict(list)
    current: dict[str, list[Line]] = {}
    texts = log.split("\n")
    for number, labelled in enumerate(texts, 1):
        text, rank = without_label(labelled)
        if benchmark := next((each for each in BENCHMARKS if each.banner.search(text)), None):
            current[rank] = []
            runs[benchmark].append(current[rank])
        if rank in current:
            # Space before a comment is a launcher's, or an editor's.
            plain = text.strip() if text.lstrip().startswith("# ") else text.rstrip()
            current[rank].append(Line(number, plain, rank, number == len(texts)))
    return runs


def listing(words: Iterable[str]) -> str:
    *first, last = dict.fromkeys(words)
    if len(first) > MOST_LISTED:
        first, last = first[:MOST_LISTED], f"{len(first) + 1 - MOST_LISTED} more"
    return f"{', '.join(first)} and {last}" if first else last


def did_work(timing: Timing) -> bool:
    """A library returns at once from a collective with no data or no peer, and a time may round to zero."""
    is_empty = timing.pattern in COLLECTIVES and timing.pattern != "barrier" and not timing.size
    return timing.ranks > 1 and timing.seconds > 0 and not is_empty


def describe(benchmark: Benchmark, found: Findings) -> str:
    gives = []
    for place, is_between in (("within a host", False), ("between hosts", True)):
        if timings := [timing for timing in found.timings if (timing.hosts > 1) == is_between]:
            most = max(timing.ranks for timing in timings)
            reach = f" on up to {most} ranks" if most > 2 else ""
            names = [timing.pattern for timing in timings]
            if len(collectives := set(names) & set(COLLECTIVES)) > MOST_NAMED:
                names = [*(name for name in names if name not in collectives), f"{len(collectives)} collectives"]
            gives.append(f"{listing(names)} {place}{reach}")
    for figure, words in FIGURES.items():
        if cores := max((cores for name, cores, _ in found.figures if name == figure), default=0):
            gives.append(words.format(cores))
    if not gives:
        return f"{benchmark.name} gives nothing that can be used"
    return f"{benchmark.name} gives {', '.join(gives)}, but cannot show {benchmark.unknown}"


def remarks_on(found: Findings) -> list[str]:
    remarks = [*found.remarks, *(f"left out {listing(what)}: {reason}." for reason, what in found.omissions.items())]
    latencies = [timing.seconds for timing in found.timings if timing.pattern == "pingpong" and timing.hosts > 1]
    if latencies and min(latencies) < FASTEST_NETWORK:
        remarks.append(
            f"a latency of {min(latencies) * 1e6:.2f} us between hosts looks like that of shared memory. "
            "Check --nodes and --ppn, and where the job's ranks ran."
        )
    return [f"{found.output.path}: {remark}" for remark in dict.fromkeys(remarks)]


def gather_figures(results: Results, findings: Sequence[Findings]) -> None:
    """Runs on fewer cores are not repeats of the fullest, and so stay out of its median."""
    for figure in FIGURES:
        runs = [(cores, value, found) for found in findings for name, cores, value in found.figures if name == figure]
        if not runs:
            continue
        most, _, fullest = max(runs, key=lambda run: run[0])
        results.cores = max(results.cores, most)
        setattr(results, figure, median(value for cores, value, _ in runs if cores == most))
        if 1 < most < (ranks := fullest.output.ranks_per_host or 0):
            results.remarks.append(
                f"{fullest.output.path}: STREAM had {most} threads, and a host has {ranks} ranks, "
                "so a full host's memory may be faster. Run it with a thread on every core."
            )


def read_outputs(outputs: Sequence[Output]) -> Results:
    results = Results()
    findings = []
    for output in dict.fromkeys(outputs):
        if not (runs_of := split_runs(read_log(output.path))):
            names = ", ".join(benchmark.name for benchmark in BENCHMARKS)
            raise InputError(f"{output.path}: found no benchmark's heading. Name the output of one of {names}.")
        clauses = []
        for benchmark, runs in runs_of.items():
            found = Findings(output)
            benchmark.read(found, runs)
            found.timings = list(filter(did_work, found.timings))
            found.figures = [figure for figure in found.figures if figure[2] > 0]
            findings.append(found)
            clauses.append(describe(benchmark, found))
            results.timings += found.timings
            results.remarks += remarks_on(found)
        results.files.append(output.path)
        results.sources.append(f"{output.path}: {'; '.join(clauses)}.")
    if findings and not any(found.timings or found.figures for found in findings):
        raise InputError(" ".join(["the benchmarks give nothing to fit.", *(results.remarks or results.sources)]))
    gather_figures(results, findings)
    return results
