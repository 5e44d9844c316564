"""Reads a folder from emucalib, or the files of SimGrid's calibrations, into arrays."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from emutools.errors import InputError
from emutools.fit.segments import Array, Samples
from emutools.tables import Row, Table, read_table

FORMAT = 1
LINKS = ("remote", "local")
CALLS = {"iprobe": "probe", "test": "test", "wtime": "clock"}
OPERATIONS = ("send", "isend", "recv", "pingpong", "exchange", "late_send", "streams", *CALLS)
DURATIONS = ("duration_s", "mean_duration_s", "round_trip_s", "send_plus_recv_s")
COLUMNS = ("link", "op", "size_bytes", "kernel", "m", "n", "k", *DURATIONS)
OPTIONAL = ("link", "node", "socket")  # without them, rows that differ are taken together
PATTERNS = (
    "messages*.csv",
    "kernels-*.csv",
    "mpi_raw_*.csv",
    "mpi_pingpong_*.csv",
    "mpi_means*.csv",
    "dgemm_raw_*.csv",
)
NODE_FIGURES = ("triad", "product", "copy", "reduce", "burst", "interruptions", "messages")
POWER_FIGURES = ("idle_microjoules", "spinning_microjoules", "busy_microjoules")
CORE_KEYS = ("core_gigahertz", "core_flops_per_cycle")
LONGEST = 1e5  # seconds
SHORTEST = 1e-10  # what a duration counts as when the clock did not tick


@dataclass
class Timings(Samples):
    delays: Array
    flows: Array


@dataclass
class KernelCalls:
    places: Array  # node, socket
    shapes: Array  # m, n, k
    durations: Array


@dataclass
class Measurements:
    files: list[Path] = field(default_factory=list)
    run: dict[str, str] = field(default_factory=dict)
    core: dict[str, float] = field(default_factory=dict)
    ranks: list[Row] = field(default_factory=list)
    topologies: list[Path] = field(default_factory=list)
    messages: dict[str, dict[str, Timings]] = field(default_factory=dict)  # by link, then operation
    kernels: dict[str, KernelCalls] = field(default_factory=dict)
    node: dict[str, Array] = field(default_factory=dict)  # by figure: rows of ranks, amount and duration
    remarks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # reasons not to call the platform calibrated
    only_means: set[str] = field(default_factory=set)  # links whose scatter was averaged away


class Reader:
    def __init__(self) -> None:
        self.result = Measurements()
        self.messages: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
        self.kernels: dict[str, array[float]] = defaultdict(lambda: array("d"))  # a cluster gives millions of calls
        self.sources: dict[str, list[Path]] = defaultdict(list)

    def read_folder(self, folder: Path) -> None:
        files = sorted(file for pattern in PATTERNS for file in folder.glob(pattern))
        if not files:
            raise InputError(f"{folder} holds no measurements ({', '.join(PATTERNS)}). Name the folder from emucalib.")
        if (folder / "run.csv").exists():
            rows = read_table(folder / "run.csv", ("key", "value")).rows
            self.result.run |= {row.text("key"): row.text("value") for row in rows}
            if (written := self.result.run.get("format") or str(FORMAT)) != str(FORMAT):
                raise InputError(f"{folder / 'run.csv'}: format is {written!r}, not {FORMAT}. Use a newer emufit.")
            for row in rows:
                if row.text("key") in CORE_KEYS and (figure := row.number("value", 999)):
                    self.result.core[row.text("key").removeprefix("core_")] = figure
        if (folder / "ranks.csv").exists():
            table = read_table(folder / "ranks.csv", ("rank", "host", "node", "socket", "core"))
            if table.rows:
                table.require("node")
            self.note_misspellings(table, "socket")
            self.result.ranks = [row for row in table.rows if len(row.cells) == len(table.columns)]
        if (folder / "node.csv").exists():
            self.read_node(read_table(folder / "node.csv", ("figure", "ranks", "amount", "duration_s")))
        self.result.topologies += sorted(folder.glob("topology-*.xml"), key=lambda path: (len(path.name), path))
        for file in files:
            self.read_file(file)

    def note_misspellings(self, table: Table, *columns: str) -> None:
        place = f"{table.path.name}:{table.header_line}"
        self.result.remarks += [f"{place}: {sentence}" for sentence in table.misspellings(*columns)]

    def read_file(self, path: Path) -> None:
        table = read_table(path, COLUMNS)
        if not table.rows:
            self.result.remarks.append(f"{path.name} holds no measurements.")
            return
        self.result.files.append(path)
        self.note_misspellings(table, *OPTIONAL)
        has_kernels = {"m", "kernel"} & set(table.columns)
        self.read_rows(table, self.kernel_reader(table) if has_kernels else self.message_reader(table))

    def read_node(self, table: Table) -> None:
        if not table.rows:
            return
        table.require("figure", "ranks", "amount", "duration_s")
        self.result.files.append(table.path)
        figures = defaultdict(list)

        def take(row: Row) -> None:
            sample = max(row.count("ranks"), 1), row.number("amount"), max(row.number("duration_s", LONGEST), SHORTEST)
            if sample[1] > 0:
                figures[row.choice("figure", (*NODE_FIGURES, *POWER_FIGURES))].append(sample)

        self.read_rows(table, take)
        self.result.node |= {figure: np.array(sorted(rows), float) for figure, rows in figures.items()}

    def read_rows(self, table: Table, take: Callable[[Row], None]) -> None:
        for row in table.rows:
            try:
                take(row)
            except InputError:
                if row.line != table.unfinished_line:
                    raise
                self.result.remarks.append(f"The last line of {table.path.name} is cut short, and was left out.")

    def kernel_reader(self, table: Table) -> Callable[[Row], None]:
        table.require("m", "n", "k", "duration_s", *([] if "dgemm" in table.path.name else ["kernel"]))
        socket = "cpu" if "cpu" in table.columns else "socket"

        def take(row: Row) -> None:
            name = row.cells.get("kernel", "" if "kernel" in table.columns else "dgemm")
            if not re.fullmatch(r"[A-Za-z_]\w{0,63}", name, re.ASCII):
                raise row.error(f"kernel is {name!r}. Write a routine's name, such as dgemm.")
            place = [row.count(column) if column in table.columns else 0 for column in ("node", socket)]
            shape = [row.count(column) for column in "mnk"]
            duration = max(row.number("duration_s", LONGEST), SHORTEST)
            if all(shape):  # emurun charges nothing for the others
                self.kernels[name if "_" in name else name.lower()].extend((*place, *shape, duration))

        return take

    def message_reader(self, table: Table) -> Callable[[Row], None]:
        duration = next((name for name in DURATIONS if name in table.columns), "duration_s")
        has_operations = duration in DURATIONS[:2]
        table.require("size_bytes", duration, *(["op"] if has_operations else []))
        named_link = "local" if re.search("loopback|local", table.path.name) else "remote"
        if "link" not in table.columns and not re.search("loopback|local|remote", table.path.name):
            self.result.remarks.append(f"{table.path.name} names no link, and is taken to be between hosts.")
        if duration == "send_plus_recv_s":
            self.result.doubts.append(f"{table.path.name} times a send and a receive, which is less than a round trip")

        def take(row: Row) -> None:
            operation = row.choice("op", OPERATIONS) if has_operations else "pingpong"
            link = row.choice("link", LINKS) if "link" in table.columns else named_link
            size = 0 if operation in CALLS else row.count("size_bytes")
            if row.text("delay_s") and operation not in ("late_send", "recv") and row.number("delay_s"):
                raise row.error(f"{operation} has no delay_s. If that is the rest of a duration, use a decimal point.")
            delay = row.number("delay_s", LONGEST) if operation == "late_send" else 0
            flows = row.count("flows") if operation == "streams" else 1
            seconds = max(row.number(duration, LONGEST), SHORTEST)
            self.messages[link, operation].append((size, seconds, delay, flows))
            if table.path not in self.sources[link]:
                self.sources[link].append(table.path)
            if duration == "mean_duration_s":
                self.result.only_means.add(link)

        return take

    def finish(self) -> Measurements:
        for link, files in self.sources.items():
            if len(files) > 1:
                raise InputError(
                    f"{len(files)} calibrations of the {link} link, which may disagree: {', '.join(map(str, files))}. "
                    "Name the files to use, with one for each link."
                )
        # Sorted, so that the order of the rows has no effect.
        for (link, operation), rows in sorted(self.messages.items()):
            self.result.messages.setdefault(link, {})[operation] = Timings(*np.array(sorted(rows), float).T)
        for name, cells in sorted(self.kernels.items()):
            values = np.array(cells).reshape(-1, 6)
            values = values[np.lexsort(values.T[::-1])]
            self.result.kernels[name] = KernelCalls(values[:, :2], values[:, 2:5], values[:, 5])
        return self.result


def read_measurements(paths: Sequence[Path]) -> Measurements:
    reader = Reader()
    for path in dict.fromkeys(paths):
        if path.is_dir():
            reader.read_folder(path)
        else:
            reader.read_file(path)
    return reader.finish()
