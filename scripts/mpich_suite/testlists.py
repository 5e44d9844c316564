"""Which tests there are, from the suite's own lists, and which of them lie outside emurun's scope.

A line of a list is `PROGRAM RANKS KEY=VALUE...`, or the name of a folder with lists of its own.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mpich_suite.tree import Tree

# The defaults of the suite's own driver, `runtests`.
DEFAULT_RANKS = 2
DEFAULT_TIME_LIMIT = 180
MEMORY_GB = 4

OUT_OF_SCOPE = {
    "MPI 4 tool events": r"MPI_T_(event|source)_",
    "an extension of MPICH": r"(?i)mpix_",
    "MPICH's internals": r"MPI[DIR]_[A-Z][a-z]",
}


@dataclass(frozen=True)
class Test:
    program: str
    ranks: int
    arguments: tuple[str, ...]
    environment: tuple[str, ...]
    options: dict[str, str] = field(compare=False)

    def __str__(self) -> str:
        return " ".join([self.program, f"-n {self.ranks}", *self.arguments, *self.environment])

    @property
    def directory(self) -> str:
        return self.program.split("/")[0]

    @property
    def spawns(self) -> bool:
        return "spawn" in Path(self.program).parent.parts

    @property
    def expects_failure(self) -> bool:
        return "resultTest" in self.options

    @property
    def time_limit(self) -> int:
        return int(self.options.get("timeLimit", DEFAULT_TIME_LIMIT))

    @property
    def why_suite_skips(self) -> str | None:
        if "xfail" in self.options:
            return "the suite marks it as a known failure of MPICH"
        if float(self.options.get("mem", 0)) > MEMORY_GB:
            return f"the suite skips it for needing {self.options['mem']} GB"
        return None

    def argument(self, *names: str) -> str:
        return next(word.partition("=")[2] for word in self.arguments if word.partition("=")[0] in names)


def lines_of(file: Path) -> Iterator[list[str]]:
    for line in file.read_text().splitlines() if file.exists() else []:
        if words := line.partition("#")[0].split():
            yield words


def parse(folder: str, words: list[str]) -> Test:
    pairs = [(key, value) for key, _, value in (word.partition("=") for word in words[2:])]
    return Test(
        program=f"{folder}/{words[0]}",
        ranks=int(words[1]) if len(words) > 1 else DEFAULT_RANKS,
        arguments=tuple(value for key, value in pairs if key == "arg"),
        # These variables choose among MPICH's own algorithms. Without them, the variants are one test.
        environment=tuple(value for key, value in pairs if key == "env" and not value.startswith("MPIR_CVAR_")),
        options=dict(pairs),
    )


def sample_of_pool(tests: list[Test]) -> list[Test]:
    """Up to three of each program's generated datatype-pool lines.

    For each of the two base types, the line whose count is nearest 512. For long messages, the first
    line whose count is 65,530, unless the suite marks it as slow or large.
    """

    def count(test: Test) -> int:
        return int(test.argument("-count", "-sendcnt"))

    chosen: dict[tuple[str, str], Test] = {}
    for test in sorted(tests, key=lambda test: abs(count(test) - 512)):
        chosen.setdefault((test.program, test.argument("-type")), test)
        if count(test) == 65530 and not test.options.keys() & {"mem", "timeLimit"}:
            chosen.setdefault((test.program, "long"), test)
    return [test for test in tests if test in chosen.values()]


def listed(top: Path, folder: str, whole_pool: bool) -> list[Test]:
    tests = []
    for words in lines_of(top / folder / "testlist"):
        if (top / folder / words[0]).is_dir():
            tests += listed(top, f"{folder}/{words[0]}", whole_pool)
        else:
            tests.append(parse(folder, words))
    pool = [parse(folder, words) for words in lines_of(top / folder / "testlist.dtp")]
    return list(dict.fromkeys(tests + (pool if whole_pool else sample_of_pool(pool))))


def why_excluded(tree: Tree, test: Test) -> str | None:
    imports = tree.imports(test.program)
    for feature, pattern in OUT_OF_SCOPE.items():
        if names := [name for name in imports if re.match(pattern, name)]:
            return f"{feature} ({names[0]})"
    return None
