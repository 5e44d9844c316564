"""Ranks that share cores, and the skeleton that shows what they gain."""

import csv

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec

TURNS = BUILD / "tests/turns"
GYROKINETIC = BUILD / "examples/gyrokinetic"
SMALL = ("--planes", 8, "--particles", 80_000, "--steps", 2)


class Turns(TestInFolder):
    def ends(self, ranks, schedule, *options, switch="0.25s"):
        shared = ("--compute", "ignore", "--ranks-per-core", 2, "--set", f"calls.context_switch={switch}")
        result = emurun(ranks, *shared, *options, TURNS, schedule, folder=self.folder)
        ends = dict(map(str.split, result.stdout.splitlines()))
        return [float(ends[str(rank)]) for rank in range(ranks)]

    def test_two_ranks_work_in_turn(self):
        self.assertEqual(self.ends(2, "work"), [3, 3 + 0.25 + 1])
        self.assertEqual(self.ends(2, "work", switch="0s"), [3, 4])

    def test_hosts_do_not_share_their_cores(self):
        self.assertEqual(self.ends(5, "work"), [3, 4.25, 1, 2.25, 1])

    def test_a_host_gives_a_rank_whichever_core_is_free(self):
        for two_cores in (("-ppn", 4), ("--set", "hosts.slots=2")):
            self.assertEqual(self.ends(4, "work", *two_cores), [3, 1, 2.25, 3.5])

    def test_a_rank_that_waits_leaves_its_core(self):
        for schedule in ("receive", "poll"):
            with self.subTest(schedule):
                first, second = self.ends(2, schedule)
                self.assertAlmostEqual(second, 0.25 + 1, delta=1e-3)
                self.assertAlmostEqual(first, second + 0.25 + 1, delta=1e-3)

    def test_a_sleeper_leaves_its_core(self):
        self.assertEqual(self.ends(2, "sleep"), [5.25, 2.25])

    def test_a_rank_that_need_not_wait_keeps_its_core(self):
        self.assertEqual(self.ends(3, "early"), [2, 3.25, 1])

    def test_ranks_that_poll_for_each_other_are_a_deadlock(self):
        result = emurun(
            2, "--compute", "ignore", "--ranks-per-core", 2, TURNS, "deadlock", folder=self.folder, status=1
        )
        self.assertEqual(result.summary["outcome"], "deadlock")

    def test_a_full_platform_names_the_option(self):
        result = emurun(3, "--set", "hosts.count=2", TURNS, "work", folder=self.folder, status=2)
        self.assertIn("--ranks-per-core", result.stderr)


class Gyrokinetic(TestInFolder):
    def emulate(self, ranks, *options, arguments=()):
        return emurun(ranks, "--compute", "ignore", *options, GYROKINETIC, *SMALL, *arguments, folder=self.folder)

    def seconds(self, ranks, *options, arguments=()):
        return float(self.emulate(ranks, *options, arguments=arguments).stdout.split("seconds=")[1])

    def test_on_an_instant_network_a_step_takes_its_work(self):
        stages = list(csv.DictReader(self.emulate(4, arguments=["--list"]).stdout.splitlines()))
        phases = list(dict.fromkeys(stage["phase"] for stage in stages))
        self.assertEqual(phases, ["charge", "poisson", "field", "smooth", "push", "shift"])
        work = 2 * sum(float(stage["seconds"]) for stage in stages)
        instant = ["--platform", "nominal", "--set", "network.latency=1ns", "--set", "network.bandwidth=1000 TB/s"]
        instant += ["--set", "hosts.copy_bandwidth=unlimited", "--set", "hosts.reduce_bandwidth=unlimited"]
        self.assert_within(1e-3, self.seconds(4, *instant), work)
        self.assert_within(1e-3, self.seconds(4, *instant, arguments=["--nonblocking"]), work)
        # Twice 2 planes of 32,449 points, 20 passes of 2 ns, and a sixteenth of the section four times as heavy.
        extra = 2 * 2 * 32449 * 20 * 2e-9 * 3 / 16
        self.assert_within(1e-3, self.seconds(4, *instant, arguments=["--imbalance", 300]), work + extra)

    def test_overlap_hides_transfers(self):
        self.assertLess(self.seconds(4, arguments=["--nonblocking"]), self.seconds(4))

    def test_the_real_mpich_accepts_it(self):
        for arguments in ([], ["--nonblocking"]):
            result = mpiexec(4, GYROKINETIC, *SMALL, "--domains", 2, *arguments, folder=self.folder)
            self.assertIn("sections=2 domains=2", result.stdout)
