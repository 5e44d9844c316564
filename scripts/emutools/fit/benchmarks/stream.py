"""Reads the triad from what STREAM prints, in C or in Fortran, with threads or with MPI."""

import re
from collections.abc import Sequence

from emutools.fit.benchmarks.findings import Findings, Line

NAME = "STREAM"
BANNER = re.compile(r"STREAM [Vv]ersion \$Revision")
UNKNOWN = "the network, the speed of arithmetic, or the caches"

NUMBER = r"\d{1,15}\.\d+"
# Fortran prints stars for a rate that is too wide for its column.
TRIAD = re.compile(rf"\s*Triad:\s*({NUMBER}|\*+)\s+{NUMBER}\s+({NUMBER})\s+\d+\.\d")
HEADER = re.compile(r"\s*Function\s.*Rate \(?MB/s")
ELEMENTS = r"Array size(?: per MPI rank)?\s*=\s*(\d{1,15})"
ELEMENT_BYTES = r"(?:This system uses|Assuming)\s+(\d\d?) bytes"
THREADS = r"Number of Threads[\w ]*=\s*(\d{1,6})"
RANKS = r"(?:Data is distributed across|Number of processors =)\s*(\d{1,9})"
SHORTEST_TIME = 0.005  # which Fortran's four decimals give to 1%


def last_count(pattern: str, lines: Sequence[Line]) -> int:
    """The last, since the threads that were counted follow those that were requested."""
    return next((int(match[1]) for line in reversed(lines) if (match := re.match(rf"\s*{pattern}", line.text))), 0)


def read_run(found: Findings, lines: Sequence[Line], triad: re.Match[str]) -> None:
    name = f"the run at line {lines[0].number}"
    if any("failed validation" in line.text.lower() for line in lines):
        return found.leave_out(name, "the validation failed")
    size = 3 * last_count(ELEMENTS, lines) * (last_count(ELEMENT_BYTES, lines) or 8)
    if not size or not any(HEADER.match(line.text) for line in lines):
        return found.leave_out(name, "the size of the arrays or the unit of the rates is missing")
    ranks = last_count(RANKS, lines) or 1
    each = found.ranks_per_host(ranks, lines[0]) if ranks > 1 else 1
    if not each:
        raise found.error(
            lines[0],
            f"STREAM does not say where its {ranks} ranks ran. Put --ppn N (the ranks on each host) before this file.",
        )
    cores = each * (last_count(THREADS, lines) or 1)
    if not found.exceeds_caches(name, size * each, cores, "Raise STREAM_ARRAY_SIZE (n in Fortran)"):
        return
    if "*" not in triad[1]:
        rate = float(triad[1]) * 1e6 * each / ranks
    elif float(triad[2]) >= SHORTEST_TIME:
        rate = size * each / float(triad[2])
    else:
        return found.leave_out(name, "the rate is printed as stars, and the time has too few digits. Raise n")
    found.figures.append(("core_bandwidth" if cores == 1 else "memory_bandwidth", cores, rate))


def read(found: Findings, runs: Sequence[Sequence[Line]]) -> None:
    triads = [[triad for line in lines if (triad := TRIAD.match(line.text))] for lines in runs]
    # Each copy reports its best pass, in which the others may have been idle: that is neither figure.
    if len({lines[0].rank for lines in runs} - {""}) > 1 or max(map(len, triads)) > 1:
        return found.leave_out("STREAM", "several copies ran at once. Run one, with OMP_NUM_THREADS threads")
    for lines, printed in zip(runs, triads, strict=True):
        if printed:
            read_run(found, lines, printed[0])
        else:
            found.leave_out(f"the run at line {lines[0].number}", "no triad was printed")
    if sum(name == "core_bandwidth" for name, _, _ in found.figures) > 1:
        found.remarks.append("the runs of STREAM with one thread are taken to have had their host to themselves.")
