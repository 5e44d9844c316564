"""The instructions that a message costs, as valgrind counts them.

A budget is not a prediction. It is about 30% above what an optimized build with GCC 12 took when the budget was set,
so that it catches a slower hot path and bears another compiler. Lower it after tuning; to see the counts, run

    PYTHONPATH=tests:tests/core python3 -m unittest test_instructions

Valgrind cannot reserve the addresses of folded memory, so HPL has only its events and switches counted.
"""

import json
import re
import tempfile
from pathlib import Path

from benchmarks import long_queues
from support import BUILD, ROOT
from support.libraries import compilers
from support.runs import EMURUN, TestInFolder, run

WORKLOADS, QUEUES = (BUILD / "tests" / name for name in ("workloads", "queues"))


class Counting(TestInFolder):
    def count(self, ranks, *arguments, tries=3):
        """The run's messages, and its instructions before, between and after the calls of case_begins."""
        counts = Path(tempfile.mkdtemp(dir=self.folder)) / "counts"
        # The launcher execs the program, and callgrind then starts afresh.
        valgrind = ["valgrind", "--tool=callgrind", "--trace-children=yes", "--dump-before=case_begins"]
        options = ["-np", ranks, "--compute", "ignore", "--stack-size", "256KiB", "--summary", "summary.json"]
        command = [*valgrind, f"--callgrind-out-file={counts}", EMURUN, *options, *arguments]
        result = run(command, self.folder, status=None)
        # Now and then a signal makes callgrind itself fail an assertion.
        if tries > 1 and "vgCallgrind_post_signal" in result.stderr:
            return self.count(ranks, *arguments, tries=tries - 1)
        self.assertEqual(result.status, 0, result)
        dumps = [*sorted(counts.parent.glob("counts.*"), key=lambda dump: int(dump.suffix[1:])), counts]
        instructions = [int(re.search(r"^totals: (\d+)", dump.read_text(), re.MULTILINE)[1]) for dump in dumps]
        return json.loads((self.folder / "summary.json").read_text())["messages"], instructions


class HotPaths(Counting):
    def assert_budget(self, what, budget, short, long):
        (few, [less]), (many, [more]) = short, long
        each = (more - less) / (many - few)
        print(f"{what}: {each:.0f} instructions a message, of a budget of {budget}")
        self.assertGreater(each, 0)
        self.assertLessEqual(each, budget)

    def test_ping_pong(self):
        self.assert_budget("ping-pong", 3350, *(self.count(2, WORKLOADS, "pingpong", rounds) for rounds in (0, 3000)))

    def test_a_message_costs_the_same_under_each_abi(self):
        costs = {}
        for name, (compiler, *flags) in compilers().items():
            run(
                [compiler, "-O2", f"-I{ROOT}", ROOT / "tests/benchmarks/workloads.c", *flags, "-o", "twin"], self.folder
            )
            (few, [less]), (many, [more]) = (self.count(2, "./twin", "pingpong", rounds) for rounds in (0, 1000))
            costs[name] = round((more - less) / (many - few))
        print(f"instructions a message: {costs}")
        self.assertLessEqual(max(costs.values()), 1.1 * min(costs.values()))

    def test_collectives_on_a_fat_tree(self):
        options = ["--platform", "stampede", "--coll", "allreduce=recursive_doubling", "--coll", "alltoall=ring:1"]
        # Sends wait for their receives as those of large blocks do, without the instructions that copy them.
        options += ["--set", "messages.remote.detached_below=32"]
        start_up = self.count(64, *options, WORKLOADS, "alltoall", 0, 64)
        for pattern, rounds, budget in (("allreduce", 20, 3850), ("alltoall", 2, 4550)):
            with self.subTest(pattern):
                self.assert_budget(pattern, budget, start_up, self.count(64, *options, WORKLOADS, pattern, rounds, 64))


class LongQueues(Counting):
    def instructions_a_message(self, cases, length):
        words = []
        for case in cases:
            ranks, arguments = long_queues.ranks_and_arguments(case, length)
            words += [*arguments, "then"]
        # The first and the last case also pay for the start and the end of the ranks, so they are not judged.
        _, instructions = self.count(ranks, QUEUES, length, "in-order", "then", *words, length, "in-order")
        return [count / length for count in instructions[2:-1]]

    def assert_linear(self, kind, length):
        # A mailbox changes its ways for good once it has seen a wildcard or a probe, so those cases come last.
        cases = [case for case in long_queues.CASES if case.startswith(kind)]
        cases.sort(key=lambda case: "any" in case or "probe" in case)
        short, long = (self.instructions_a_message(cases, each) for each in (length // 10, length))
        for case, in_short, in_long in zip(cases, short, long, strict=True):
            print(f"{case}: {in_short:.0f} instructions a message, and {in_long:.0f} in ten times the queue")
            with self.subTest(case):
                # Room for the logarithm of a heap or a tree. A linear search would add thousands.
                self.assertLessEqual(in_long, 1.3 * in_short)

    def test_messages_that_differ_in_their_tags(self):
        self.assert_linear("tags", 1500)

    def test_messages_that_differ_in_their_sources(self):
        self.assert_linear("sources", 1000)
