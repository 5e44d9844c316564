"""What OSU, IMB, HPC Challenge and STREAM have measured, in one form."""

from dataclasses import dataclass, field
from pathlib import Path

# With what `seconds` and `size` are for each.
POINT_TO_POINT = (
    "pingpong",  # half a round trip between two ranks
    "sendrecv",  # one MPI_Sendrecv, on a ring of all ranks in their order
    "uniband",  # for each message of one pair, while rank i streams to rank i + ranks / 2
    "biband",  # for each message of one pair in one direction, while both directions stream
)
COLLECTIVES = (
    "barrier",
    *("bcast", "reduce", "allreduce"),  # the size is that of the vector
    *("gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv"),  # of one rank's block
    *("alltoall", "alltoallv", "reduce_scatter"),  # of the block for one peer
)


@dataclass(frozen=True)
class Timing:
    pattern: str
    hosts: int
    ranks: int  # they fill the hosts evenly, in order
    size: int
    seconds: float
    of_slowest_rank: bool = False  # otherwise the mean over the ranks
    algorithm: str = ""  # as after --coll NAME=, if the library was made to use one
    placement: tuple[int, ...] = ()  # the numbers of the hosts, if they are known


@dataclass
class Results:
    timings: list[Timing] = field(default_factory=list)
    core_bandwidth: float | None = None  # STREAM's triad on one core, in bytes a second
    memory_bandwidth: float | None = None  # on all the cores of a host together
    lone_dgemm: float | None = None  # operations a second of one rank, with the others idle
    full_dgemm: float | None = None  # of each rank, while all compute
    cores: int = 1  # the most that any of those figures kept busy
    files: list[Path] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # a sentence for each file: what it gives, and what it cannot
    remarks: list[str] = field(default_factory=list)
