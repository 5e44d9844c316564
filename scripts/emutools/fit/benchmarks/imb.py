"""Reads what IMB-MPI1 of the Intel MPI Benchmarks prints, from version 2017 to 2021."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from emutools.fit.benchmarks.findings import DIRECTIONS, LIKE_A_ROW, NO_SUCH_PATTERN, Findings, Line
from emutools.fit.benchmarks.results import COLLECTIVES, POINT_TO_POINT, Timing

NAME = "IMB"
BANNER = re.compile(r"Intel ?\(R\) MPI Benchmark[^,\n]{0,40}, .{1,20} part.*")
UNKNOWN = "the speed of cores and memory, the topology, or how long a send keeps its caller busy"

VERSION = re.compile(r"Benchmarks (\d{4})")
TITLE = re.compile(r"#\s*Benchmarking (\S+)")
PROCESSES = re.compile(r"#\s*#processes = ([1-9]\d{0,6})\b(; rank order)?")
WAITING = re.compile(r"#\s*\( *(\d{1,7}) additional process")
RANK_ORDER = re.compile(r"#?(\s+\d{1,7})+")
NUMBER = re.compile(r"\d{1,15}(\.\d+)?")
GAVE_UP = re.compile(r"\s*\d.*?(time-out|out-of-mem|int-overflow)")
# From this version on, the size of Reduce_scatter is known to be that of one rank's block.
REDUCE_SCATTER_BY_BLOCK = 2021


@dataclass
class Table:
    name: str
    title: Line
    processes: int = 0
    waiting: int = 0
    order: list[int] | None = None  # the job's ranks that took part, if -map chose them
    header: Line | None = None
    body: list[Line] = field(default_factory=list)


def split_tables(lines: Sequence[Line]) -> list[Table]:
    tables: list[Table] = []
    for line in lines:
        if title := TITLE.match(line.text):
            tables.append(Table(title[1], line))
        elif "All processes entering MPI_Finalize" in line.text:
            break
        elif not tables:
            continue
        elif (table := tables[-1]).header:
            table.body.append(line)
        elif "#repetitions" in line.text:
            table.header = line
        elif processes := PROCESSES.match(line.text):
            table.processes, table.order = int(processes[1]), [] if processes[2] else None
        elif waiting := WAITING.match(line.text):
            table.waiting = int(waiting[1])
        elif table.order is not None and RANK_ORDER.fullmatch(line.text):
            table.order += map(int, line.text.lstrip("#").split())
    return tables


def table_rows(found: Findings, table: Table, header: Line) -> list[dict[str, float]]:
    columns = header.text.split()
    rows = []
    for line in table.body:
        if gave_up := GAVE_UP.match(line.text):
            found.leave_out(f"sizes of {table.name}", f"IMB gave up on them ({gave_up[1]})")
        elif LIKE_A_ROW.match(line.text) and found.is_whole(line, header):
            cells = line.text.split()
            if len(cells) == len(columns) and all(map(NUMBER.fullmatch, cells)):
                rows.append(dict(zip(columns, map(float, cells), strict=True)))
            else:
                found.leave_out_damaged(line)
    return rows


def count_hosts(found: Findings, table: Table) -> int | None:
    """None unless the table's ranks fill their hosts evenly and in order."""
    job = table.processes + table.waiting
    each = found.ranks_per_host(job, table.title)
    if not each and job == 2:
        return found.assume_two_hosts()
    if not each:
        raise found.error(
            table.title,
            f"IMB does not print where its {job} ranks ran. Put --ppn N (the ranks on each host) before this file.",
        )
    places = [rank // each for rank in (range(table.processes) if table.order is None else table.order)]
    hosts = list(dict.fromkeys(places))
    if len(places) != table.processes or places != [
        host for host in hosts for _ in range(table.processes // len(hosts))
    ]:
        return None
    if table.name == "PingPong" and len(hosts) == 1 and job > each:
        found.remarks.append(
            "PingPong ran between ranks 0 and 1, which shared a host. To time the network, run it with one rank a host."
        )
    return len(hosts)


def seconds_of(row: dict[str, float], pattern: str, ranks: int) -> float:
    if pattern not in DIRECTIONS:
        return row.get("t_avg[usec]", row.get("t[usec]", 0)) * 1e-6
    # The rate is that of all pairs and directions together. For large messages the bandwidth has more digits, but
    # it serves only if it agrees, so that nothing rests on what a version means by a megabyte.
    rate = row.get("Msg/sec", 0)
    if row.get("#bytes") and abs((finer := row.get("Mbytes/sec", 0) * 1e6 / row["#bytes"]) - rate) < 1:
        rate = finer
    return DIRECTIONS[pattern] * (ranks // 2) / rate if rate else 0


def read_table(found: Findings, table: Table, version: int) -> None:
    pattern, ranks = table.name.lower(), table.processes
    if pattern not in POINT_TO_POINT + COLLECTIVES:
        return found.leave_out(table.name, NO_SUCH_PATTERN)
    if pattern == "reduce_scatter" and version < REDUCE_SCATTER_BY_BLOCK:
        return found.leave_out(table.name, "before IMB 2021, its size may be that of the whole vector")
    if not ranks or not table.header or not (rows := table_rows(found, table, table.header)):
        return found.leave_out(f"{table.name} at line {table.title.number}", "no results were printed")
    if not (hosts := count_hosts(found, table)):
        return found.leave_out(f"the tables of {ranks} ranks", "those did not fill their hosts evenly and in order")
    if pattern in DIRECTIONS and ranks % 2:
        return found.leave_out(f"{table.name} on {ranks} ranks", "one rank had no partner")
    for row in rows:
        if row.get("defects"):
            found.leave_out(f"sizes of {table.name}", "the validation failed")
        else:
            size = int(row.get("#bytes", 0))
            found.timings.append(Timing(pattern, hosts, ranks, size, seconds_of(row, pattern, ranks)))


def read(found: Findings, runs: Sequence[Sequence[Line]]) -> None:
    for lines in runs:
        banner = lines[0].text
        if not banner.endswith("MPI-1 part"):
            found.leave_out(f"the {banner.rpartition(', ')[2]}", "only IMB-MPI1 in the host's memory is read")
            continue
        written = VERSION.search(banner)
        version = int(written[1]) if written else 0
        for table in split_tables(lines):
            read_table(found, table, version)
