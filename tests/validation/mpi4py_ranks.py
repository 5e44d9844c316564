"""What each rank runs for mpi4py_suite.py: mpi4py_ranks.py TESTS MODULE.

It leaves out the cases that ./done lists. To ./RANK.log it writes a line of JSON as each case starts and as it ends, so
a run that dies shows where.
"""

import importlib
import json
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path


def cases_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from cases_in(test) if isinstance(test, unittest.TestSuite) else [test]


class Log(unittest.TestResult):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.file = Path(f"{rank}.log").open("w", buffering=1)  # noqa: SIM115 (it lasts as long as the process)

    def write(self, test: unittest.TestCase, outcome: str, detail: str = "") -> None:
        print(json.dumps([test.id(), outcome, detail]), file=self.file)

    def startTest(self, test: unittest.TestCase) -> None:
        self.errors, self.failures, self.skipped = [], [], []
        self.write(test, "died")

    def stopTest(self, test: unittest.TestCase) -> None:
        if problems := self.errors + self.failures:
            self.write(test, "failed", problems[0][1])
        elif any(skipped is test for skipped, _ in self.skipped):
            self.write(test, "skipped", self.skipped[-1][1])
        else:
            self.write(test, "passed")


def main() -> None:
    tests, module = sys.argv[1:]
    sys.path.insert(0, tests)
    rank = importlib.import_module("mpi4py.MPI").COMM_WORLD.rank
    done = set(Path("done").read_text().splitlines())
    cases = cases_in(unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(module)))
    unittest.TestSuite(case for case in cases if case.id() not in done).run(Log(rank))


if __name__ == "__main__":
    main()
