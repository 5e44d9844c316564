"""Builds HPL, writes its input and reads its output."""

import fcntl
import hashlib
import math
import re
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, ROOT
from support.runs import emurun, run

BUILD_HPL = ROOT / "scripts/build-hpl"
BROADCASTS = (0, 1, 2, 3, 4, 5)
DEPTHS = (0, 1, 2)
SWAPS = (0, 1, 2)


def xhpl(*options):
    """The program that scripts/build-hpl makes with these options, built by the first test that asks."""
    recipe = BUILD_HPL.read_bytes() + (ROOT / "scripts/hpl/hpcc_driver.c").read_bytes() + repr(options).encode()
    folder = BUILD / "xhpl" / hashlib.sha256(recipe).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    # One lock for all variants: each then finds most of its objects in ccache.
    with (folder.parent / "lock").open("w") as lock:
        if not (folder / "complete").exists():
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            run([BUILD_HPL, *options, folder], ROOT, timeout=900)
            (folder / "complete").touch()
    return folder / "xhpl"


@dataclass(frozen=True)
class Input:
    """An HPL.dat. HPL runs every combination of the tuples. The defaults are those of Stampede's TOP500 run."""

    sizes: tuple = (3_875_000,)
    blocks: tuple = (1024,)
    grids: tuple = ((77, 78),)
    column_major: bool = True
    threshold: float = 16.0
    panel_factorizations: tuple = (2,)
    recursive_factorizations: tuple = (1,)
    broadcasts: tuple = (5,)
    depths: tuple = (0,)
    swap: int = 0
    swap_threshold: int = 64
    transposed_l1: bool = False
    transposed_u: bool = False
    equilibrate: bool = False
    device: int = 6

    @property
    def ranks(self):
        return max(p * q for p, q in self.grids)

    @property
    def cases(self):
        lists = (self.sizes, self.blocks, self.grids, self.panel_factorizations, self.recursive_factorizations)
        return math.prod(map(len, (*lists, self.broadcasts, self.depths)))

    def write(self, folder):
        def counted(*lists):
            return [len(lists[0]), *(" ".join(map(str, values)) for values in lists)]

        lines = ["Written by a test", "of emurun", "HPL.out", self.device]
        lines += [*counted(self.sizes), *counted(self.blocks), int(self.column_major)]
        lines += [*counted(*zip(*self.grids, strict=True)), self.threshold, *counted(self.panel_factorizations)]
        lines += [*counted([4]), *counted([2]), *counted(self.recursive_factorizations)]  # NBMIN, NDIV, RFACT
        lines += [*counted(self.broadcasts), *counted(self.depths), self.swap, self.swap_threshold]
        lines += [int(not self.transposed_l1), int(not self.transposed_u), int(self.equilibrate), 8]
        (Path(folder) / "HPL.dat").write_text("".join(f"{line}\n" for line in lines))


def emulate(program, hpl_input, *options, folder, **expectations):
    hpl_input.write(folder)
    return emurun(hpl_input.ranks, *options, program, folder=folder, **expectations)


@dataclass
class Result:
    seconds: float
    gflops: float


def results(output):
    lines = re.findall(r"^W[RC]\S+(?: +\d+){4} +(\S+) +(\S+)$", output, re.MULTILINE)
    return [Result(float(seconds), float(gflops)) for seconds, gflops in lines]


def residuals(output):
    return re.findall(r"= +(\S+) \.{6} (?:PASSED|FAILED)", output)


def tally(output):
    """The counts of HPL's closing lines, less those that are zero."""
    phrases = {
        "passed": "completed and passed",
        "failed": "completed and failed",
        "unchecked": "completed without checking",
        "skipped": "skipped",
    }
    matches = {name: re.search(rf"(\d+) tests {phrase}", output) for name, phrase in phrases.items()}
    return {name: int(match[1]) for name, match in matches.items() if match and int(match[1]) > 0}


def messages_per_step(p, q, block):
    """What one step sends with the binary-exchange swap and the modified long broadcast, from HPL's algorithms."""
    # Pivot search and row swap are the same exchange within a column: a hypercube over the largest power of
    # two, and each remaining row sends in, hears back, and gets the pivot row through a tree among them.
    dimensions = p.bit_length() - 1
    exchange = 2**dimensions * dimensions + 3 * (p - 2**dimensions)
    # In a row the root serves its neighbour, then scatters to the q - 2 others, and q - 1 ranks roll q - 2 times.
    broadcast = 1 + (q - 2) + (q - 1) * (q - 2)
    return block * exchange + q * exchange + p * broadcast
