"""A platform's errors reach the closing line and the summary, as long as they are true of the run."""

import re
import tomllib

from support import BUILD, ROOT
from support.runs import TestInFolder, emurun

EMUBENCH = BUILD / "calib/emubench"
PLATFORM = """\
format = 1
base = "nominal"
calibrated = true
hosts.slots = 4

[[errors]]
workload = "collectives"
runs = 30
median = 0.084
ninetieth = 0.31
ranks = [8, 16]
ranks_per_host = [2, 4]
message_bytes = [0, "1 MB"]
"""
SAID = (
    "; the platform's median error is 8.4% on collectives "
    "(31% at the 90th percentile; 8 to 16 ranks, 2 to 4 to a host, messages up to 1 MB)"
)


class KnownErrors(TestInFolder):
    def run_on(self, text, ranks=8, size=1000, options=(), status=0):
        (self.folder / "mine.toml").write_text(text)
        command = ["--platform", "mine.toml", "--compute", "ignore", *options, EMUBENCH, "pingpong", size]
        return emurun(ranks, *command, folder=self.folder, status=status)

    def test_a_run_within_the_ranges(self):
        result = self.run_on(PLATFORM, size=1_000_000)
        self.assertTrue(result.stderr.endswith(SAID + "\n"), result.stderr)
        expected = tomllib.loads(PLATFORM)["errors"][0] | {"message_bytes": [0, 1_000_000], "run_lies_outside": []}
        self.assertEqual(result.summary["platform"]["errors"], [expected])

    def test_a_run_outside_each_range(self):
        for key, run, extent in [
            ("ranks", {"ranks": 17}, "17 ranks, 4 to a host, messages up to 1 kB"),
            ("ranks_per_host", {"options": ("-ppn", 1)}, "8 ranks, 1 to a host, messages up to 1 kB"),
            ("message_bytes", {"size": 2_000_000}, "8 ranks, 4 to a host, messages up to 2 MB"),
        ]:
            result = self.run_on(PLATFORM, **run)
            self.assertTrue(result.stderr.endswith(f"{SAID}; this run lies outside what was checked, with {extent}\n"))
            self.assertEqual(result.summary["platform"]["errors"][0]["run_lies_outside"], [key])

    def test_one_workload_that_holds_the_run_is_enough(self):
        larger = PLATFORM[PLATFORM.index("[[errors]]") :].replace("[8, 16]", "[17, 99]")
        self.assertNotIn("outside", self.run_on(PLATFORM + larger, ranks=17).stderr)

    def test_a_changed_platform_has_none(self):
        (self.folder / "base.toml").write_text(PLATFORM)
        for text, options in [
            (PLATFORM, ("--set", "network.latency=2us")),
            (PLATFORM, ("--network", "loggps")),
            ('format = 1\nbase = "base.toml"\ncalibrated = true\n', ()),
        ]:
            result = self.run_on(text, options=options)
            self.assertNotIn("median error", result.stderr)
            self.assertEqual(result.summary["platform"]["errors"], [])

    def test_setting_the_cores_speed_keeps_them(self):
        self.assertIn(SAID, self.run_on(PLATFORM, options=("--set", "hosts.relative_speed=2")).stderr)

    def test_mistakes_are_named(self):
        for right, wrong, complaint in [
            ("[8, 16]", "[16, 8]", r"mine.toml:11: errors.*ranks: this is no range"),
            ("[8, 16]", "[8]", "this is no range"),
            ("median = 0.084\n", "", "median"),
            ("ninetieth", "ninetyeth", 'Did you mean "ninetieth"'),
        ]:
            self.assertRegex(self.run_on(PLATFORM.replace(right, wrong), status=2).stderr, complaint)

    def test_the_manuals_table_has_the_errors_of_the_shipped_platforms(self):
        page = (ROOT / "docs/explanation/accuracy.md").read_text()
        rows = re.findall(r"^\| `([\w-]+)` \| ([^|]+) \| (\d+) \| [^|]+ \| ([\d.]+)% \|", page, re.M)
        listed = {(name, workload): (int(runs), float(median) / 100) for name, workload, runs, median in rows}
        carried = {
            (path.stem, error["workload"]): error
            for path in (ROOT / "platforms").glob("*.toml")
            for error in tomllib.loads(path.read_text()).get("errors", [])
            if "relative" not in error["workload"]
        }
        self.assertGreater(len(carried), 10)
        self.assertEqual(listed.keys(), carried.keys())
        for key, error in carried.items():
            self.assertEqual(listed[key][0], error["runs"])
            self.assertAlmostEqual(listed[key][1], error["median"], delta=0.0011, msg=key)
