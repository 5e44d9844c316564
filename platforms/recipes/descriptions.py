"""What is published about each machine, or assumed of it. No figure here comes from a timing of messages."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import data_sets
from data_sets import DataSet, Row

GIGABIT = 1e9 / 8
MEBIBYTE = 2**20


@dataclass(frozen=True)
class Processor:
    """All the sockets of a host. Without a STREAM, its memory is the maker's peak times a like machine's share."""

    cores: int
    sockets: int
    domains: int
    cache_mebibytes: float  # of the second and third levels
    gigahertz: float  # on all cores
    flops_per_cycle: int  # as in [hosts.core]
    vector_flops_per_cycle: int = 0  # at best; for those without a DGEMM of their own
    memory_bandwidth: float = 0
    core_bandwidth: float = 0
    binding: str = "core"


@dataclass(frozen=True)
class Level:
    children: int
    count: int
    bandwidth: float  # of the uplinks of one, on one rail
    latency: str  # a time, or a $name that the recipe fits


@dataclass(frozen=True)
class Machine:
    description: str
    sources: str
    timings: Callable[[Path], DataSet]
    processor: Processor
    bandwidth: float
    rails: int = 1
    levels: tuple[Level, ...] = ()
    hosts: int = 0  # of a machine with one switch
    rules: str = ""  # inferred, if there are none
    relative: str = ""
    host_relative: str = ""  # for messages within a host, if that is another
    spacing: int = 1
    connecting: range = range(0)
    rendezvous: tuple[int, int] | None = None  # between hosts, and within one
    is_shipped: bool = True


def numbered_by_switch(switch_of: Callable[[Row], int], hosts_to_a_switch: int) -> Callable[[Iterable[Row]], list[int]]:
    def number_hosts(nodes: Iterable[Row]) -> list[int]:
        taken: Counter[int] = Counter()
        numbers = []
        for switch in map(switch_of, nodes):
            numbers.append(switch * hosts_to_a_switch + taken[switch])
            taken[switch] += 1
        return numbers

    return number_hosts


def leonardo_leaf(node: Row) -> int:
    """A cell has six racks of 30 nodes, and a rack the leaves 0, 2 and 4."""
    return (int(node["node"]) - 1) // 30 * 3 + int(node["leaf_switch"]) % 100 // 2


def lumi_chassis(node: Row) -> int:
    row, cabinet, chassis = map(int, re.findall(r"x1(\d)0(\d)c(\d)", node["node"])[0])
    return ((row - 1) * 6 + cabinet) * 8 + chassis


def marenostrum_rack(node: Row) -> int:
    group, rack = map(int, re.findall(r"as(\d+)r(\d)", node["node"])[0])
    return (group - 1) * 5 + rack - 1


PICO = (
    "Daniele De Sensi and Saverio Pasqualoni measured its collectives in 2025 (github.com/HLC-Lab/pico, MIT licence)."
)
UK = "Andy Turner and others measured it for the UK HPC benchmarks (github.com/hpc-uk/archer-benchmarks)."
EPCC = "The ARCHER2 team measured OSU in 2022 (github.com/ARCHER2-HPC/performance_ofi-ucx, CC0), and IMB before. " + UK
STACKHPC = "Steve Brasier measured it in 2020 (github.com/stackhpc/hpc-tests, Apache licence 2.0)."
LLNL = (
    "The converged computing team of Lawrence Livermore National Laboratory measured it in 2024 "
    "(github.com/converged-computing/performance-study, MIT licence)."
)
HOP = "0.15 us"  # assumed: a switch and a cable of InfiniBand or Omni-Path

ROME = Processor(128, 2, 8, 576, 2.25, 8, 16, 290e9, 22e9)
CASCADE_LAKE = Processor(56, 2, 2, 133, 3.0, 4, 24, 170e9, 12e9, "socket")
THUNDER_X2 = Processor(64, 2, 2, 80, 2.2, 4, 8, 221e9, 15.5e9)
BROADWELL = Processor(36, 2, 2, 99, 2.6, 4)
# Both kinds of Cray have 16 or 96 switches to a group, all one step apart, and routes that adapt to the load.
ARCHER2_LEVELS = (Level(8, 736, 8 * 100 * GIGABIT, "$switch"), Level(16, 46, 64 * 100 * GIGABIT, "$switch"))
ARIES_LEVELS = (Level(4, 1248, 4 * 10e9, "0.1 us"), Level(96, 13, 96 * 10e9, "0.2 us"))


def uk(system: str, library: str, processor: Processor, bandwidth: float, variant: str = "", **more: Any) -> Machine:
    timings = partial(data_sets.uk_machine, system=system, library=library, cores=processor.cores, hpcc_variant=variant)
    return replace(Machine(f"{system} under {library}", UK, timings, processor, bandwidth, is_shipped=False), **more)


def archer2(transport: str) -> Machine:
    return Machine(
        f"EPCC's ARCHER2: 5,860 nodes of 128 cores on Slingshot 10, under Cray MPICH over {transport.upper()}",
        EPCC,
        partial(data_sets.archer2, transport=transport),
        ROME,
        100 * GIGABIT,
        rails=2,
        levels=ARCHER2_LEVELS,
        rules="cray-mpich",
        rendezvous=(16384, 8192),
    )


def stackhpc(system: str, fabric: str, gigabits: int) -> Machine:
    library, processor, hosts, name = {
        "csd3": ("Open MPI 3.1.6", CASCADE_LAKE, 56, "A rack of Cambridge's CSD3"),
        "alaska": ("Open MPI 4.0.3", Processor(32, 2, 2, 88, 2.6, 4, 16, 97e9, 10.8e9, "socket"), 16, "AlaSKA"),
    }[system]
    network = f"{gigabits} Gbit/s {'InfiniBand' if fabric == 'ib' else 'RoCE'}"
    return Machine(
        f"{name}: {hosts} nodes of {processor.cores} cores on {network}, under {library}",
        STACKHPC,
        partial(data_sets.stackhpc, system=system, fabric=fabric, library=library),
        processor,
        gigabits * GIGABIT,
        hosts=hosts,
        rules="openmpi-4-0",
        host_relative="athena" if system == "alaska" else "peta4" if fabric == "ib" else "csd3-ib",
        rendezvous=(16384, 16384),
        is_shipped=system == "csd3",
    )


# A relative comes before those that need it.
MACHINES = {
    "cirrus": uk("cirrus", "Intel MPI 18.1", BROADWELL, 54.5 * GIGABIT, "intel_mpi_17"),
    "cirrus-mpt": uk("cirrus", "HPE MPT 2.18", BROADWELL, 54.5 * GIGABIT, "mpt_2.14"),
    "peta4": uk("peta4", "Intel MPI 19.3", Processor(32, 2, 2, 76, 3.3, 4), 100 * GIGABIT),
    "tesseract": uk("tesseract", "Intel MPI 18.1", Processor(24, 2, 2, 57, 2.4, 4), 100 * GIGABIT, relative="peta4"),
    "isambard": uk(
        "isambard",
        "Cray MPICH 7.7.6",
        THUNDER_X2,
        10e9,
        levels=ARIES_LEVELS,
        rules="cray-mpich",
        rendezvous=(8192, 8192),
    ),
    "fulhame-mpt": uk("fulhame", "HPE MPT 2.20", THUNDER_X2, 100 * GIGABIT),
    "fulhame-mvapich": uk("fulhame", "MVAPICH2 2.3.1", THUNDER_X2, 100 * GIGABIT),
    "fulhame-openmpi": uk("fulhame", "Open MPI 4.0.0", THUNDER_X2, 100 * GIGABIT),
    "archer": uk(
        "archer",
        "Cray MPICH 7.7.4",
        Processor(24, 2, 2, 66, 3.0, 4),
        10e9,
        description="EPCC's ARCHER: 4,920 nodes of 24 cores on Aries, under Cray MPICH 7.7",
        levels=ARIES_LEVELS,
        rules="cray-mpich",
        relative="isambard",
        is_shipped=True,
    ),
    "athena": uk(
        "athena",
        "Intel MPI 18.2",
        Processor(28, 2, 2, 77, 2.9, 4),
        100 * GIGABIT,
        description="HPC Midlands+'s Athena: 512 nodes of 28 cores on EDR InfiniBand, under Intel MPI 18",
        levels=(Level(27, 19, 9 * 100 * GIGABIT, HOP),),
        rules="intel-mpi",
        relative="cirrus",
        is_shipped=True,
    ),
    "archer2": archer2("ofi"),
    "archer2-ucx": archer2("ucx"),
    "csd3-ib": stackhpc("csd3", "ib", 100),
    "csd3-roce": stackhpc("csd3", "roce", 50),
    "alaska-ib": stackhpc("alaska", "ib", 100),
    "alaska-roce": stackhpc("alaska", "roce", 25),
    "leonardo": Machine(
        "The Booster of CINECA's Leonardo: 3,456 nodes of 32 cores on HDR InfiniBand, under Open MPI 4.1",
        PICO,
        partial(data_sets.named_algorithms, system="leonardo", number_hosts=numbered_by_switch(leonardo_leaf, 10)),
        Processor(32, 1, 1, 88, 3.3, 4, 24, 150e9, 13e9),
        200 * GIGABIT,  # UCX uses two of the four ports, and the same two for every rank
        levels=(Level(10, 360, 18 * 200 * GIGABIT, HOP), Level(18, 20, 360 * 200 * GIGABIT, "$group")),
        rules="openmpi",
        relative="csd3-ib",
        host_relative="peta4",
        spacing=17,
        # Jobs of 128 to 256 nodes were slow in this way, and those of 64 or 512 were not.
        connecting=range(65, 361),
        rendezvous=(16384, 8192),
    ),
    "marenostrum5": Machine(
        "BSC's MareNostrum 5, ACC partition: 1,120 nodes of 80 cores on NDR InfiniBand, under Open MPI 4.1",
        PICO,
        partial(
            data_sets.named_algorithms, system="marenostrum5", number_hosts=numbered_by_switch(marenostrum_rack, 32)
        ),
        Processor(80, 2, 2, 370, 2.8, 4, 24, 450e9, 12e9),
        200 * GIGABIT,
        rails=4,
        levels=(Level(32, 35, 32 * 200 * GIGABIT, HOP), Level(5, 7, 80 * 200 * GIGABIT, "$group")),
        rules="openmpi",
        relative="leonardo",
        spacing=7,
    ),
    "lumi": Machine(
        "LUMI-G at CSC: 2,978 nodes of 64 cores on Slingshot 11, under Cray MPICH 8.1",
        PICO,
        partial(data_sets.named_algorithms, system="lumi", number_hosts=numbered_by_switch(lumi_chassis, 16)),
        Processor(64, 1, 4, 288, 2.5, 8, 16, 145e9, 22e9),
        200 * GIGABIT,
        rails=4,
        levels=(Level(16, 192, 16 * 200 * GIGABIT, "$switch"), Level(8, 24, 64 * 200 * GIGABIT, "$group")),
        rules="cray-mpich",
        relative="archer2",
        spacing=15,
        rendezvous=(32768, 8192),  # 16 KiB still go at once
    ),
    "aws-parallel-cluster": Machine(
        "AWS ParallelCluster: hpc6a.48xlarge instances of 96 cores on EFA, under Open MPI 4.1",
        LLNL,
        data_sets.aws,
        Processor(96, 2, 4, 432, 2.95, 8, 16),
        100 * GIGABIT,
        rules="openmpi",
        host_relative="archer2-ucx",
    ),
}
