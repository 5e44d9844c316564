"""Reads and writes HPL.dat, whose lines HPL knows by their position alone."""

import itertools
import math
import re
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path

from emutools.errors import InputError
from emutools.inputs import read_text

TITLE = "Input for HPL, written by emutune"
LARGEST_INT = 2**31 - 1
LONGEST_LIST = 20
MOST_CANDIDATES = 100_000
# HPL silently puts a default in place of most values outside these.
RANGES = {
    "n": (1, LARGEST_INT - 1),
    "nb": (1, 1 << 16),
    "p": (1, 1 << 24),
    "q": (1, 1 << 24),
    "bcast": (0, 5),
    "depth": (0, 64),
    "swap": (0, 2),
    "pmap": (0, 1),
    "pfact": (0, 2),
    "nbmin": (1, LARGEST_INT),
    "ndiv": (2, LARGEST_INT),
    "rfact": (0, 2),
    "swap_threshold": (0, LARGEST_INT),
    "l1": (0, 1),
    "u": (0, 1),
    "equil": (0, 1),
    "align": (1, 1 << 20),
}
SEARCHED = ("n", "nb", "p", "q", "bcast", "depth", "swap")


@dataclass(frozen=True)
class Candidate:
    """One test of HPL. The values are HPL.dat's codes."""

    n: int = 1000
    nb: int = 256
    p: int = 1
    q: int = 1
    bcast: int = 1
    depth: int = 1
    swap: int = 1
    pmap: int = 0
    pfact: int = 2
    nbmin: int = 4
    ndiv: int = 2
    rfact: int = 1
    swap_threshold: int = 64
    l1: int = 0
    u: int = 0
    equil: int = 1
    align: int = 8
    threshold: float = 16.0

    def __str__(self) -> str:
        return f"N={self.n} NB={self.nb} {self.p}x{self.q} BCAST={self.bcast} DEPTH={self.depth} SWAP={self.swap}"

    @property
    def ranks(self) -> int:
        return self.p * self.q

    @property
    def steps(self) -> int:
        return -(-self.n // self.nb)

    @property
    def bytes_per_rank(self) -> int:
        """What the busiest rank holds: its share of the matrix, and a panel with its U for each level of depth."""
        rows, columns = (-(-self.steps // side) * self.nb for side in (self.p, self.q))
        return 8 * (rows * (columns + 1) + (self.depth + 1) * self.nb * (rows + columns + self.nb))

    def gflops(self, seconds: float) -> float:
        """By HPL's own count."""
        return self.n**2 * (2 / 3 * self.n + 3 / 2) / seconds / 1e9

    def text(self) -> str:
        lines = [
            ("HPL.out", "output file"),
            (6, "output device: 6 standard output, 7 standard error, else the file"),
            (1, "number of matrix orders"),
            (self.n, "N"),
            (1, "number of block sizes"),
            (self.nb, "NB"),
            (self.pmap, "PMAP: 0 row-major, 1 column-major"),
            (1, "number of grids"),
            (self.p, "P"),
            (self.q, "Q"),
            (self.threshold, "residual threshold"),
            (1, "number of panel factorizations"),
            (self.pfact, "PFACT: 0 left, 1 Crout, 2 right"),
            (1, "number of recursion limits"),
            (self.nbmin, "NBMIN"),
            (1, "number of recursion widths"),
            (self.ndiv, "NDIV"),
            (1, "number of recursive factorizations"),
            (self.rfact, "RFACT: 0 left, 1 Crout, 2 right"),
            (1, "number of broadcasts"),
            (self.bcast, "BCAST: 0 ring, 2 two rings, 4 long; 1, 3 and 5 their modified forms"),
            (1, "number of look-ahead depths"),
            (self.depth, "DEPTH"),
            (self.swap, "SWAP: 0 binary exchange, 1 long, 2 mixed"),
            (self.swap_threshold, "threshold of the mixed swap"),
            (self.l1, "L1: 0 transposed, 1 not"),
            (self.u, "U: 0 transposed, 1 not"),
            (self.equil, "equilibration: 0 no, 1 yes"),
            (self.align, "alignment in doubles"),
        ]
        title = f"{TITLE}\n{self}\n"
        return title + "".join(f"{value!s:<9} {meaning}\n" for value, meaning in lines)


def other_varying(candidates: Collection[Candidate]) -> list[str]:
    """The settings that tell these apart, besides those that are searched."""
    others = (field.name for field in fields(Candidate) if field.name not in SEARCHED)
    return [key for key in others if len({getattr(candidate, key) for candidate in candidates}) > 1]


def describe(candidate: Candidate, others: Collection[str]) -> str:
    return " ".join([str(candidate), *(f"{key.upper()}={getattr(candidate, key)}" for key in others)])


def whole_number(word: str, name: str, least: int, most: int) -> int:
    if not re.fullmatch(r"\+?[0-9]{1,12}", word) or not least <= int(word) <= most:
        raise InputError(f"{name} is {word!r:.200}. Write a whole number from {least} to {most}, in digits alone.")
    return int(word)


class Lines:
    def __init__(self, path: Path) -> None:
        # The titles and the comments may be in any encoding.
        self.lines = read_text(path, "latin-1").split("\n")
        self.number = 4  # two titles, and where the output goes

    def words(self, name: str, count: int) -> list[str]:
        self.number += 1
        words = self.lines[self.number - 1].split() if self.number <= len(self.lines) else []
        if len(words) < count:
            raise InputError(f"expected {name}{f', {count} values' if count > 1 else ''}.")
        return words[:count]

    def values(self, key: str, count: int = 1) -> list[int]:
        name = key.upper()
        return [whole_number(word, name, *RANGES[key]) for word in self.words(name, count)]

    def count(self, key: str) -> int:
        name = f"the number of values of {key.upper()}"
        return whole_number(self.words(name, 1)[0], name, 1, LONGEST_LIST)

    def threshold(self) -> float:
        [word] = self.words("the residual threshold", 1)
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word) or math.isinf(float(word)):
            raise InputError(f"the residual threshold is {word!r}. Write a number such as 16.0.")
        return float(word)


def read_tests(path: Path) -> list[Candidate]:
    """Every test that HPL would run."""
    lines = Lines(path)
    try:
        lists = {key: lines.values(key, lines.count(key)) for key in ("n", "nb")}
        lists["pmap"] = lines.values("pmap")
        count = lines.count("p")
        grids = list(zip(lines.values("p", count), lines.values("q", count), strict=True))
        threshold = lines.threshold()
        for key in ("pfact", "nbmin", "ndiv", "rfact", "bcast", "depth"):
            lists[key] = lines.values(key, lines.count(key))
        for key in ("swap", "swap_threshold", "l1", "u", "equil", "align"):
            lists[key] = lines.values(key)
    except InputError as error:
        raise InputError(
            f"{path}:{lines.number}: {error}\nHPL.dat is plain text, and HPL knows its 31 lines by their position: "
            "none may be added or left out."
        ) from None
    if (total := len(grids) * math.prod(map(len, lists.values()))) > MOST_CANDIDATES:
        raise InputError(f"{path} asks for {total} tests. Shorten its lists to {MOST_CANDIDATES} tests or fewer.")
    tests = (
        Candidate(p=p, q=q, threshold=threshold, **dict(zip(lists, values, strict=True)))
        for p, q in grids
        for values in itertools.product(*lists.values())
    )
    return list(dict.fromkeys(tests))
