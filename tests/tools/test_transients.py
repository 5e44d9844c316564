"""The skeleton of a solver of 172 small tasks."""

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec

TRANSIENTS = BUILD / "examples/transients"
FREE_NETWORK = ("--platform", "nominal", "--set", "network.latency=1ps", "--set", "network.bandwidth=1000 TB/s")


class Transients(TestInFolder):
    def summary(self, ranks, *arguments):
        return emurun(ranks, "--compute", "ignore", *arguments, folder=self.folder).summary

    def test_the_values_arrive(self):
        self.assertIn("tasks=172", mpiexec(3, TRANSIENTS, "--steps", 3, "--check", folder=self.folder).stdout)
        for ranks, tasks in ((1, 172), (2, 172), (17, 172), (100, 172), (172, 172), (5, 13), (2, 2)):
            summary = self.summary(ranks, TRANSIENTS, "--steps", 3, "--tasks", tasks, "--check")
            self.assertEqual(summary["outcome"], "finished")

    def test_the_largest_block_of_tasks_sets_the_time(self):
        for ranks, cached, units in ((1, 172, 172), (5, 172, 35), (171, 172, 2), (2, 50, 50 + 3 * 36)):
            summary = self.summary(
                ranks, *FREE_NETWORK, TRANSIENTS, "--steps", 10, "--work", 172000, "--cached", cached
            )
            self.assert_within(1e-3, summary["simulated_seconds"], 10 * units * 1e-3)

    def test_each_line_between_ranks_carries_six_values_each_way(self):
        # 1 + 13 lines cross each of the four edges between blocks.
        for ranks, messages, lines in ((172, 4 * 172, 2 * 172), (4, 8, 4 * 14)):
            one, two = (self.summary(ranks, TRANSIENTS, "--no-barrier", "--steps", steps) for steps in (1, 2))
            self.assertEqual(two["messages"] - one["messages"], messages)
            self.assertEqual(two["bytes"] - one["bytes"], lines * 2 * 6 * 8)

    def test_more_ranks_than_tasks_are_refused(self):
        self.assertIn("fewer ranks", emurun(173, TRANSIENTS, folder=self.folder, status=2).stderr)
