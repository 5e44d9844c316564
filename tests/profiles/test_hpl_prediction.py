"""What a user of the hpl profile sees: the prediction, and what is said of the numbers."""

from dataclasses import replace

from support import hpl
from support.runs import EMURUN, TestInFolder, run

SMALL = hpl.Input(sizes=(20_000,), grids=((3, 4),))


class Reference(TestInFolder):
    def test_agrees_with_simgrid_and_with_itself(self):
        hpl_input = hpl.Input(sizes=(100_000,), grids=((8, 8),))
        first, second = (
            hpl.emulate(hpl.xhpl(), hpl_input, "--platform", "stampede-cpu", folder=self.folder) for _ in range(2)
        )
        [result] = hpl.results(first.stdout)
        self.assert_within(0.01, result.seconds, 77.6)  # SimGrid 3.32, with the 2017 paper's modified HPL
        # The benchmark counts steps this way. Start-up and the back substitution add little.
        self.assert_within(0.005, first.summary["messages"], hpl.messages_per_step(8, 8, 1024) * 100_000 / 1024)

        self.assertEqual(first.stdout, second.stdout)
        for key in ("simulated_seconds", "messages", "bytes", "events", "switches"):
            self.assertEqual(first.summary[key], second.summary[key], key)

    def test_trusted_polls_take_the_time_of_proved_ones(self):
        # The long swap polls at each of its steps, also on ranks that have no part in that step.
        hpl_input = hpl.Input(sizes=(2400,), blocks=(100,), grids=((5, 3),), broadcasts=(0,), depths=(1,), swap=1)
        options = ["--platform", "stampede-cpu", "--set", "kernels.dgemm=[{per_mnk='1e-8 s'}]"]
        trusted, proved = (
            hpl.results(hpl.emulate(hpl.xhpl(), hpl_input, *options, *more, folder=self.folder).stdout)[0].seconds
            for more in ([], ["--profile", "none", "--kernels", "model", "--compute", "ignore"])
        )
        self.assert_within(0.02, trusted, proved)


class Usage(TestInFolder):
    def test_needs_no_option_but_the_number_of_ranks(self):
        hpl.Input(sizes=(20_000,), grids=((11, 12),)).write(self.folder)
        (self.folder / "xhpl").symlink_to(hpl.xhpl())
        result = run([EMURUN, "-np", 132, "./xhpl"], self.folder)
        self.assertEqual(hpl.tally(result.stdout), {"unchecked": 1})
        self.assertGreater(hpl.results(result.stdout)[0].gflops, 0)
        self.assertRegex(result.stderr, r"profile.*hpl|hpl.*profile")
        self.assertIn("uncalibrated", result.stderr)
        self.assertNotIn("emurun", result.stdout)

    def test_a_folded_run_is_never_judged(self):
        for threshold in (16.0, 1e-300, 1e300, 0.0, -16.0):
            with self.subTest(threshold=threshold):
                result = hpl.emulate(hpl.xhpl(), replace(SMALL, threshold=threshold), folder=self.folder)
                self.assertNotRegex(result.stdout, "PASSED|FAILED")
                self.assertEqual(hpl.tally(result.stdout), {"unchecked": 1})
                self.assertIn("not a solution", result.stderr)
                self.assertIs(result.summary["results_are_real"], False)

    def test_stops_cleanly_at_a_simulated_time(self):
        # 6.7e14 operations on 12 nodes of about 1 Tflop/s take nearly a minute.
        options = ("--platform", "stampede", "--stop-at", 5)
        result = hpl.emulate(hpl.xhpl(), replace(SMALL, sizes=(100_000,)), *options, folder=self.folder)
        self.assertEqual(result.summary["outcome"], "stopped")
        self.assertEqual(result.summary["simulated_seconds"], 5)
        self.assertEqual(result.summary["ranks"], 12)
        for key in ("messages", "bytes", "cpu_seconds", "peak_memory_bytes"):
            self.assertGreater(result.summary[key], 0, key)
        self.assertIn("parameter values will be used", result.stdout)
        self.assertEqual(hpl.results(result.stdout), [])

    def test_too_few_ranks_end_with_hpls_own_complaint(self):
        SMALL.write(self.folder)
        result = run([EMURUN, "-np", 4, hpl.xhpl()], self.folder, status=1)
        self.assertIn("Need at least 12 processes", result.stderr)
