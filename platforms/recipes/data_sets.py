"""The published timings of each machine, divided into those that calibrate its platform and those that judge it.

The division was made from the list of jobs, before any time was looked at. It keeps whole jobs together.
"""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import median

from emutools.fit.benchmarks.results import Results, Timing

Row = dict[str, str]

CALIBRATING_NODES = (1, 4)  # of ARCHER2 and the UK machines
CALIBRATING_JOBS = {
    # All those of up to 128 nodes, and the broadcasts on 256.
    "leonardo": ("20250319-200447", "20250319-200506", "20250320-125250", "20250604-142623", "20250404-182129"),
    "lumi": ("20250316-145859", "20250407-161421", "20250408-152106", "20250411-195744"),
    "marenostrum5": ("20250412-140447",),
}
JUDGED_BUFFERS = range(256, 8 * 2**20 + 1)  # of the named algorithms
LARGEST_CALIBRATING_BUFFER = 64 * 2**20
# IMB has 12,000 rows. The judged ones are on full nodes, at every other size.
JUDGED_IMB_SIZES = [4**power for power in range(12)]
MOST_JUDGED_IMB_RANKS = 1152

# The sources' names for algorithms, where they are not emurun's.
ALGORITHMS = {
    "default": "",
    "neighbor": "neighbor_exchange",
    "brucks": "bruck",
    "modified_bruck": "bruck",
    "ring_segmented": "ring",  # with no segment size
    "scatter_allgather": "scatter_doubling",
    "scatter_allgather_ring": "scatter_ring",
    "in_order": "in_order_binary",
    "linear_synch": "linear_sync",
    "linear_nb": "linear",
    "linear": "sequential",
    "bcast binomial": "binomial_near_first",
    "alltoall linear": "burst",
    "alltoall linear_sync": "burst",  # with no limit on requests
    "alltoall pairwise": "ring:1",
}
NOT_IN_EMURUN = ("reduce_scatter recursive_doubling",)


@dataclass
class DataSet:
    calibrating: Results = field(default_factory=Results)
    judging: dict[str, list[Timing]] = field(default_factory=lambda: defaultdict(list))  # by workload

    def add(self, timing: Timing, calibrates: bool, workload: str = "") -> None:
        if timing.size > 0 and (calibrates or workload):
            (self.calibrating.timings if calibrates else self.judging[workload]).append(timing)


@cache
def table(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rows(path: Path, **wanted: str) -> list[Row]:
    return [row for row in table(path) if wanted.items() <= row.items()]


def timing_of(row: Row, pattern: str, microseconds: str | float) -> Timing:
    return Timing(pattern, int(row["nodes"]), int(row["ranks"]), int(row["size_bytes"]), float(microseconds) / 1e6)


def pingpong(hosts: int, size: int, seconds: float) -> Timing:
    return Timing("pingpong", hosts, 2, size, seconds)


def informed_platform(system: str, timing: Timing) -> bool:
    """The errors on these rows showed a wrong choice, which was mended: where Leonardo's slow transport ends, and which
    allgathers Cray MPICH takes. No cost is fitted to them, but they are counted apart."""
    if system == "leonardo":
        return timing.hosts >= 512
    return system == "lumi" and "allgather" in timing.pattern and not timing.algorithm


def named_algorithms(data: Path, system: str, number_hosts: Callable[[Iterable[Row]], list[int]]) -> DataSet:
    result = DataSet()
    for row in rows(data / "pico/collectives.csv", system=system):
        pattern, name = row["collective"], row["algorithm"]
        if row["note"] == "selection_unconfirmed" or f"{pattern} {name}" in NOT_IN_EMURUN:
            continue
        algorithm = ALGORITHMS.get(f"{pattern} {name}", ALGORITHMS.get(name, name))
        if name == "non_blocking":
            pattern, algorithm = "i" + pattern, ""
        placement = tuple(number_hosts(rows_of_job(data, system, row["run_id"])))
        ranks, total = int(row["nodes"]) * int(row["ranks_per_node"]), int(row["total_bytes"])
        size, seconds = int(row["block_bytes"] or total), float(row["median_us"]) / 1e6
        timing = Timing(pattern, int(row["nodes"]), ranks, size, seconds, True, algorithm, placement)
        if row["run_id"] in CALIBRATING_JOBS[system]:
            # Larger reductions also pay for fresh pages of their temporaries, which the model lacks.
            result.add(timing, total <= (JUDGED_BUFFERS[-1] if "reduce" in pattern else LARGEST_CALIBRATING_BUFFER))
        elif total in JUDGED_BUFFERS:
            result.add(timing, False, "collectives" + " (not blind)" * informed_platform(system, timing))
    return result


@cache
def rows_of_job(data: Path, system: str, job: str) -> list[Row]:
    return rows(data / "pico/placement.csv", system=system, run_id=job)


def add_imb(result: DataSet, data: Path, cores: int, calibrating: Callable[[Row], bool], **wanted: str) -> None:
    for row in rows(data / "uk-hpc/imb_collectives.csv", **wanted):
        timing = timing_of(row, row["benchmark"], row["avg_us"])
        if timing.ranks == timing.hosts * cores:
            is_judged = timing.size in JUDGED_IMB_SIZES and timing.ranks <= MOST_JUDGED_IMB_RANKS
            is_judged &= timing.hosts not in CALIBRATING_NODES and timing.pattern != "sendrecv"
            result.add(timing, timing.hosts in CALIBRATING_NODES and calibrating(row), "IMB" if is_judged else "")


def add_hpcc(result: DataSet, data: Path, system: str, variant: str = "") -> None:
    for row in rows(data / "uk-hpc/hpcc_stream_dgemm.csv", system=system, input="large"):
        node = result.calibrating
        node.core_bandwidth = float(row["single_triad_gb_per_s"]) * 1e9
        node.memory_bandwidth = float(row["star_triad_gb_per_s"]) * 1e9 * int(row["ranks"])
        node.lone_dgemm, node.full_dgemm = (float(row[f"{kind}_dgemm_gflops"]) * 1e9 for kind in ("single", "star"))
    # On two nodes the worst pair is one that crosses the switch.
    if jobs := rows(data / "uk-hpc/hpcc_pingpong.csv", system=system, variant=variant, nodes="2"):
        result.add(pingpong(2, 8, median(float(row["max_latency_us"]) for row in jobs) / 1e6), True)
        result.add(pingpong(2, 2_000_000, 2e-3 / median(float(row["min_gb_per_s"]) for row in jobs)), True)


def uk_machine(data: Path, system: str, library: str, cores: int, hpcc_variant: str = "") -> DataSet:
    result = DataSet()
    add_hpcc(result, data, system, hpcc_variant)
    for row in rows(data / "uk-hpc/imb_pingpong.csv", system=system, mpi_library=library, nodes="1"):
        result.add(pingpong(1, int(row["size_bytes"]), float(row["latency_us"]) / 1e6), True)
    add_imb(result, data, cores, lambda _: True, system=system, mpi_library=library)
    return result


def archer2(data: Path, transport: str) -> DataSet:
    """IMB's transport is not recorded. Its point-to-point rows serve both, and its collectives judge the default."""
    result = DataSet()
    for variant, hosts in (("intraccx", 1), ("sameswitch", 2)):
        for row in rows(data / "uk-hpc/imb_pingpong.csv", system="archer2", variant=variant):
            result.add(pingpong(hosts, int(row["size_bytes"]), float(row["latency_us"]) / 1e6), True)
    add_imb(result, data, 128, lambda row: (row["benchmark"], row["variant"]) == ("sendrecv", "rank"), system="archer2")
    if transport != "ofi":
        result.judging.clear()
    for row in rows(data / "archer2/collectives.csv", transport=transport):
        result.add(timing_of(row, row["collective"], row["avg_us"]), int(row["nodes"]) in CALIBRATING_NODES, "OSU")
    return result


def archer2_between_switches(data: Path) -> float:
    """What a short message takes longer there than through one switch."""
    path = data / "uk-hpc/imb_pingpong.csv"
    far, near = (
        median(float(row["latency_us"]) for row in rows(path, system="archer2", variant=variant, size_bytes="8"))
        for variant in ("diffswitch", "sameswitch")
    )
    return (far - near) / 1e6


def stackhpc(data: Path, system: str, fabric: str, library: str) -> DataSet:
    """Point-to-point rows calibrate, and collectives judge."""
    result = DataSet()
    wanted = {"system": system, "fabric": fabric, "mpi_library": library}
    for row in rows(data / "stackhpc/point_to_point.csv", **wanted):
        if row["benchmark"] in ("imb_pingpong", "osu_latency"):
            result.add(timing_of(row, "pingpong", row["latency_us"]), True)
        elif row["benchmark"] == "imb_uniband" and float(row["messages_per_s"]):
            result.add(timing_of(row, "uniband", int(row["ranks"]) / 2 / float(row["messages_per_s"]) * 1e6), True)
    for row in rows(data / "stackhpc/collectives.csv", **wanted):
        result.add(timing_of(row, row["collective"], row["avg_us"]), False, "OSU")
    return result


def aws(data: Path) -> DataSet:
    """The cluster of 32 nodes calibrates, and the larger ones judge."""
    result, wanted = DataSet(), {"environment": "aws-parallel-cluster"}
    for row in rows(data / "cloud/osu_point_to_point.csv", cluster="32", **wanted):
        size, figure = int(row["size_bytes"]), float(row["median"])
        is_latency = row["quantity"] == "latency_us"
        result.add(
            pingpong(2, size, figure / 1e6) if is_latency else Timing("uniband", 2, 2, size, size / figure / 1e6), True
        )
    for row in rows(data / "cloud/osu_allreduce.csv", **wanted):
        result.add(timing_of(row, "allreduce", row["avg_us"]), row["nodes"] == "32", "OSU's allreduce")

    def triad(environment: str, copies: int) -> float:
        (row,) = rows(data / "cloud/stream.csv", environment=environment, cluster="32", kernel="triad")
        return copies * 240e6 / float(row["median_avg_time_s"])

    # Only its twin under Kubernetes filled a node.
    result.calibrating.core_bandwidth = triad("aws-parallel-cluster", 1)
    result.calibrating.memory_bandwidth = triad("aws-eks", 96)
    return result
