"""Each fast path against the plain one. A traced run follows no schedules, since a trace notes every waking."""

import itertools

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec

WORKLOADS = BUILD / "tests/workloads"
SAME = ("simulated_seconds", "messages", "bytes", "message_digest")
IN_ROUNDS = [
    "allreduce=recursive_doubling",
    "allgather=ring",
    "alltoall=ring:1",
    "alltoall=ring:3",
    "alltoall=pairwise",
    "alltoall=scattered",
    "barrier=dissemination",
    "barrier=recursive_doubling",
]


class FastPaths(TestInFolder):
    def summary(self, ranks, *arguments):
        return emurun(ranks, "--compute", "ignore", *arguments, folder=self.folder).summary

    def test_rounds_in_the_engine_change_only_the_switches(self):
        for choice, ranks, block in itertools.product(IN_ROUNDS, (37, 64), (8, 70_000)):
            with self.subTest(choice=choice, ranks=ranks, block=block):
                pattern = choice.split("=")[0]
                words = ["--platform", "archer2", "-ppn", 8, "--coll", choice, WORKLOADS, pattern, 2, block]
                fast, plain = (self.summary(ranks, *more, *words) for more in ([], ["--trace", "trace.json"]))
                self.assertEqual([fast[key] for key in SAME], [plain[key] for key in SAME])
                self.assertLess(fast["switches"], plain["switches"])

    def test_sharing_is_batched_only_where_exact_sharing_is_slow(self):
        self.assertEqual(self.summary(64, "--platform", "torus-m", WORKLOADS, "scattered", 3)["batched_messages"], 0)
        for options in (["--platform", "torus-m"], ["--platform", "fattree-m", "-ppn", 128]):
            with self.subTest(options):
                words = [*options, "--fold-above", "16KiB", WORKLOADS, "scattered", 3]
                chosen, exact = (self.summary(3200, *more, *words) for more in ([], ["--batch-sharing", 0]))
                self.assertGreater(chosen["batched_messages"], chosen["messages"] / 4)
                self.assertEqual((exact["batched_messages"], exact["messages"]), (0, chosen["messages"]))
                self.assert_within(0.01, chosen["simulated_seconds"], exact["simulated_seconds"])

    def test_an_array_of_requests_is_followed_through_every_change(self):
        for launch in (mpiexec, emurun):
            result = launch(2, BUILD / "tests/request_arrays", folder=self.folder)
            self.assertEqual(result.stdout, "all answers were right\n" * 2)
