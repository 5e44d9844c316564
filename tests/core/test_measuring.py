"""What is charged for the program's own code. tests/validation/measured_time.py has the close limits."""

from support import BUILD
from support.runs import TestInFolder, emurun

STEPS = BUILD / "tests/steps"


class CoreSpeed(TestInFolder):
    def step(self, hosts, *options):
        (self.folder / "platform.toml").write_text(f'format = 1\nbase = "stampede"\n[hosts]\n{hosts}\n')
        run = emurun(1, "--platform", "platform.toml", *options, STEPS, "equal", 10**6, 30, folder=self.folder)
        return float(run.stdout)

    def test_time_follows_the_geometric_mean_of_the_two_rates(self):
        slow_clock, wide = "gigahertz = 0.27, flops_per_cycle = 4", "gigahertz = 2.7, flops_per_cycle = 400"
        self.assert_measures(0.2, lambda: self.step(f"core = {{ {slow_clock} }}") / self.step(""), 10)
        self.assert_measures(0.2, lambda: self.step(f"core = {{ {wide} }}") / self.step(""), 0.1)

    def test_a_relative_speed_is_still_relative_to_the_host(self):
        def slowdown():
            on_host = float(emurun(1, STEPS, "equal", 10**6, 30, folder=self.folder).stdout)
            slow_core = "core = { gigahertz = 0.01, flops_per_cycle = 1 }"
            return self.step(slow_core, "--set", "hosts.relative_speed=0.1") / on_host

        self.assert_measures(0.2, slowdown, 10)

    def test_a_calibrated_platform_without_it_says_so(self):
        (self.folder / "old.toml").write_text('format = 1\nbase = "default"\ncalibrated = true\n')
        [warning] = emurun(1, "--platform", "old.toml", STEPS, "equal", 1, 1, folder=self.folder).summary["warnings"]
        self.assertIn("no speed for its cores", warning)
        run = emurun(1, "--platform", "stampede", STEPS, "equal", 1, 1, folder=self.folder)
        self.assertEqual(run.summary["warnings"], [])
