"""--stop-after-steps, against the arithmetic of a platform where only dgemm takes time."""

from dataclasses import replace

from support import hpl
from support.runs import TestInFolder

ONLY_DGEMM = """format = 1
network = { bandwidth = "1000 TB/s", latency = "1 ps" }
[kernels]
dgemm = [{ above = { k = 63 }, per_mnk = "1 ns" }, { constant = 0 }]
dtrsm = [{ constant = 0 }]
"""
SMALL = hpl.Input(sizes=(1280,), blocks=(64,), grids=((2, 3),))


class Steps(TestInFolder):
    def emulate(self, hpl_input, steps, *options, **expectations):
        options = ("--stop-after-steps", steps, *options)
        return hpl.emulate(hpl.xhpl(), hpl_input, *options, folder=self.folder, **expectations)

    def test_each_step_lasts_as_long_as_its_update(self):
        (self.folder / "p.toml").write_text(ONLY_DGEMM)
        run = self.emulate(replace(SMALL, grids=((1, 1),)), 3, "--platform", "p.toml")
        self.assertEqual((run.summary["outcome"], run.summary["exit_status"]), ("stopped", 0))
        self.assertEqual(hpl.results(run.stdout), [])
        times = [*run.summary["step_starts"], run.summary["simulated_seconds"]]
        self.assertEqual(len(times), 4)
        for step in range(3):
            left = 1280 - 64 * (step + 1)
            self.assert_within(1e-4, times[step + 1] - times[step], left * (left + 1) * 64e-9)

    def test_a_stopped_run_is_the_start_of_the_whole_one(self):
        for depth in hpl.DEPTHS:
            with self.subTest(depth=depth):
                hpl_input = replace(SMALL, depths=(depth,), broadcasts=(1,))
                whole, part = (self.emulate(hpl_input, steps).summary for steps in (1000, 7))
                self.assertEqual((whole["outcome"], len(whole["step_starts"])), ("finished", 20))
                self.assertEqual([*part["step_starts"], part["simulated_seconds"]], whole["step_starts"][:8])
                self.assertLess(part["messages"], whole["messages"])

    def test_counts_on_through_tests_of_any_grid(self):
        hpl_input = replace(SMALL, sizes=(100, 200), grids=((2, 3), (1, 2)), depths=(0, 3))
        starts = self.emulate(hpl_input, 1000).summary["step_starts"]
        self.assertEqual(len(starts), (2 + 4) * 2 * 2)
        self.assertEqual(starts, sorted(starts))

    def test_changes_nothing_else(self):
        counted = self.emulate(SMALL, 20).summary
        plain = hpl.emulate(hpl.xhpl(), SMALL, folder=self.folder).summary
        self.assertNotIn("step_starts", plain)
        for key in ("outcome", "simulated_seconds", "message_digest"):
            self.assertEqual(counted[key], plain[key])

    def test_needs_a_profile_that_counts_steps(self):
        run = self.emulate(SMALL, 3, "--profile", "none", status=2)
        self.assertRegex(run.stderr, r"(?s)--stop-after-steps needs a profile.*--stop-at")
