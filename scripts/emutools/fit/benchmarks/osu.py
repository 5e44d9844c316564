"""Reads what the OSU micro-benchmarks print, from version 5 to 7."""

import re
from collections.abc import Sequence

from emutools.fit.benchmarks.findings import DIRECTIONS, LIKE_A_ROW, NO_SUCH_PATTERN, Findings, Line
from emutools.fit.benchmarks.results import COLLECTIVES, Timing

NAME = "OSU"
BANNER = re.compile(r"# OSU (.*\bTest)\b")
UNKNOWN = "the speed of cores and memory, the topology, or how long a send keeps its caller busy"

PATTERNS = {
    "MPI Latency Test": "pingpong",
    "MPI Bandwidth Test": "uniband",
    "MPI Bi-Directional Bandwidth Test": "biband",
    "MPI Multiple Bandwidth / Message Rate Test": "uniband",
    "MPI Broadcast Latency Test": "bcast",
    "MPI All-to-All Personalized Exchange Latency Test": "alltoall",
    "MPI All-to-Allv Personalized Exchange Latency Test": "alltoallv",
} | {f"MPI {name.capitalize()} Latency Test": name for name in COLLECTIVES}
HEADER = re.compile(r"#\s*(Size\s+)?((Avg )?Latency ?\(us\)|Bandwidth \(MB/s\)|MB/s)")
PAIRS = re.compile(r"\[ pairs: ([1-9]\d{0,8}) \]")
NUMBER = r"\d{1,15}(?:\.\d+)?"
FIGURES = rf"(?P<first>\d{{1,15}}\.\d+)(?:\s+(?P<second>{NUMBER}))?(?:\s+(?:{NUMBER}|Pass|Fail))*"
ROW = re.compile(rf"\s*(?P<size>\d{{1,15}})\s+{FIGURES}")
BARRIER_ROW = re.compile(rf"\s*{FIGURES}")
UNUSABLE = {
    re.compile(r"#.* on (DEVICE|MANAGED)"): "the buffers were on an accelerator",
    re.compile(r"#.*Transmit Size"): "the messages had a derived datatype (-D)",
    re.compile(r"#.*window size: (varied|\d )"): "the window was small or varied (-W, -V)",
}
ELEMENT = 4  # bytes, of the integers or floats that are reduced


def job_shape(found: Findings, lines: Sequence[Line], title: str) -> tuple[int, int]:
    """The hosts and the ranks."""
    hosts, each = found.output.hosts, found.output.ranks_per_host
    if PATTERNS[title] in COLLECTIVES:
        if not (hosts and each):
            raise found.error(
                lines[0],
                f"OSU does not print how many ranks ran its {title}. "
                "Put --nodes N and --ppn N (the ranks on each host) before this file.",
            )
        return hosts, hosts * each
    if "Multiple" not in title:
        # These tests always have two ranks, so a larger shape was meant for the collectives beside them.
        is_told = hosts == 1 or (hosts in (None, 2) and each == 1) or (hosts, each) == (2, None)
        return (hosts or 2) if is_told else found.assume_two_hosts(), 2
    for line in lines:
        if pairs := PAIRS.search(line.text):
            ranks = 2 * int(pairs[1])
            each = found.ranks_per_host(ranks, line)
            return ranks // each if each else found.assume_two_hosts(), ranks
    raise found.error(lines[0], "the line with the number of pairs is missing. Name osu_mbw_mr's unedited output.")


def continues(previous: re.Match[str], row: re.Match[str]) -> bool:
    return int(row["size"]) > int(previous["size"]) and len(row[0].split()) == len(previous[0].split())


def table_rows(found: Findings, header: Line, lines: Sequence[Line], title: str) -> list[re.Match[str]]:
    is_barrier = PATTERNS[title] == "barrier"
    rows: list[re.Match[str]] = []
    previous = None
    for line in lines:
        if HEADER.match(line.text) or line.text.startswith("# Datatype"):
            previous = None
        row = (BARRIER_ROW if is_barrier else ROW).fullmatch(line.text)
        if line.number <= header.number or not (row or LIKE_A_ROW.match(line.text)):
            continue
        if not found.is_whole(line, header):
            break
        if not row:
            found.leave_out_damaged(line)
        elif previous and (is_barrier or not continues(previous, row)):
            # Nothing marks the end of a table, and the job's next program may print numbers too.
            found.leave_out(f"the numbers from line {line.number} on", "they do not continue OSU's table")
            break
        elif "Fail" in line.text:
            found.leave_out(f"line {line.number}", "the validation failed")
        else:
            rows.append(previous := row)
    return rows


def read_test(found: Findings, lines: Sequence[Line], title: str) -> None:
    if title not in PATTERNS:
        return found.leave_out(title, NO_SUCH_PATTERN)
    for mark, reason in UNUSABLE.items():
        if any(mark.match(line.text) for line in lines):
            return found.leave_out(title, reason)
    header = next((line for line in lines if HEADER.match(line.text)), None)
    if not header or not (rows := table_rows(found, header, lines, title)):
        return found.leave_out(title, "no results were printed")
    pattern = PATTERNS[title]
    hosts, ranks = job_shape(found, lines, title)
    for row in rows:
        size, figure = 0 if pattern == "barrier" else int(row["size"]), float(row["first"])
        if pattern in DIRECTIONS:
            # The rate is that of all pairs and directions together. Messages a second have more digits.
            has_rate = "Messages/s" in header.text and row["second"]
            rate = float(row["second"]) if has_rate else figure * 1e6 / size if size else 0
            seconds = DIRECTIONS[pattern] * (ranks // 2) / rate if rate else 0
        else:
            seconds = figure * 1e-6
        if pattern == "reduce_scatter":
            # OSU's size is that of the whole vector, which may have no element for some ranks.
            size = size // ranks if size >= ELEMENT * ranks else 0
        found.timings.append(Timing(pattern, hosts, ranks, size, seconds))


def read(found: Findings, runs: Sequence[Sequence[Line]]) -> None:
    for lines in runs:
        if banner := BANNER.search(lines[0].text):
            read_test(found, lines, banner[1])
