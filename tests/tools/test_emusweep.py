"""emusweep on local cores. By Amdahl's law, the Karp-Flatt metric of the test program is its serial fraction."""

import json
import signal
from pathlib import Path

from sweeps import MODELLED, SweepTest, wait_until

from support import BUILD


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


class Metrics(SweepTest):
    def test_the_plainest_sweep_follows_amdahl_and_measures_one_point_at_a_time(self):
        said = self.sweep("--np", "1,4,16", "--", "./amdahl", 2000, 8000).stderr
        for row, ranks, seconds in zip(self.table(), (1, 4, 16), (10000, 4000, 2500), strict=True):
            self.assertEqual(row["ranks"], str(ranks))
            self.assert_within(1e-3, float(row["simulated_seconds"]), seconds)
        self.assert_column("karp_flatt", [None, 0.2, 0.2])
        for words in ("one at a time", "[3/3]", "uncalibrated"):
            self.assertIn(words, said)
        for name in ("scaling.png", "times.png"):
            self.assertEqual((self.folder / "out" / name).read_bytes()[:4], b"\x89PNG")

    def test_each_combination_has_its_own_baseline(self):
        self.sweep("--np", "4,1", "--value", "serial=2,8", *MODELLED, "./amdahl", "{serial}", 8)
        self.assert_column("speedup", [1, 2.5, 1, 1.6])
        self.assert_column("efficiency", [1, 0.625, 1, 0.4])
        self.assert_column("karp_flatt", [None, 0.2, None, 0.5])

    def test_without_one_rank_there_is_no_speedup_until_the_work_is_given(self):
        axes, command = ("--np", "4", "--value", "serial=2,8"), (*MODELLED, "./amdahl", "{serial}", 8)
        self.assertIn("--sequential", self.sweep(*axes, *command).stderr)
        self.assert_column("speedup", [None, None])
        self.sweep(*axes, "--sequential", "8", "--sequential", "serial=8:5000ms", *command)
        self.assert_column("speedup", [2, 0.5])
        self.assert_column("karp_flatt", [1 / 3, 7 / 3])

    def test_the_spread_is_over_seeds(self):
        self.sweep("--np", "2", "--seed", "1-3", *MODELLED, "./amdahl", "{seed}", 8)
        for name, expected in (("mean", 6), ("stdev", 1), ("min", 5), ("max", 7)):
            self.assert_column(f"simulated_seconds_{name}", [expected], "spread.csv")

    def test_each_point_keeps_its_own_warnings(self):
        self.sweep("--np", "2", "--platform", "default,stampede", *MODELLED, "./amdahl", 0, 4)
        for table in ("results.csv", "spread.csv"):
            doubted = {row["platform"]: "uncalibrated" in row["warnings"] for row in self.table(table)}
            self.assertEqual(doubted, {"default": True, "stampede": False})

    def test_flags_and_variables_reach_emurun(self):
        self.sweep("--np", "2", *MODELLED, "-genv", "STEP", "{ranks}", "-l", BUILD / "examples/transients")
        summary = json.loads((self.folder / "out" / self.column("folder")[0] / "summary.json").read_text())
        self.assertEqual((summary["settings"]["env"], summary["settings"]["prepend-rank"]), (["STEP=2"], True))

    def test_flags_of_mpiexec_that_take_no_value_leave_the_program_alone(self):
        for self.out in ("verbose", "oversubscribe"):
            self.sweep("--np", "2", *MODELLED, f"-{self.out}", "./amdahl", 0, 4)
            self.assert_column("simulated_seconds", [2])

    def test_every_axis_reaches_emurun(self):
        (self.folder / "mine.toml").write_text('format = 1\nbase = "default"\n')
        self.sweep(
            *("--np", "2", "--platform", "default,mine.toml", "--set", "network.latency=1ms,2ms", "--seed", "5"),
            *("--coll", "barrier=linear,dissemination", *MODELLED, BUILD / "examples/transients", "--steps", 100),
        )
        self.assertEqual(len(self.table()), 8)
        for row in self.table():
            summary = json.loads((self.folder / "out" / row["folder"] / "summary.json").read_text())
            self.assertEqual(summary["platform"]["name"], row["platform"].removesuffix(".toml"))
            self.assertEqual(summary["settings"]["seed"], 5)
            self.assertEqual(list(summary["collectives"]["barrier"]), [row["coll.barrier"]])
            # In each step, one trip over two cables for the exchange, and one or two for the barrier.
            trip = 2e-3 * int(row["network.latency"][0])
            self.assertGreater(float(row["simulated_seconds"]), 200 * trip)
            self.assertLess(float(row["simulated_seconds"]), 310 * trip)


class Files(SweepTest):
    def test_a_template_is_filled_and_otherwise_kept(self):
        (self.folder / "t.in").write_bytes(b"{serial} 8\r\n{p}x{q}={ranks} \xe9 {other} ${seed}\r\n")
        self.sweep("--np", "8", "--value", "serial=1,2", "--template", "input.txt=t.in", *MODELLED, "./amdahl")
        self.assert_column("simulated_seconds", [2, 3])
        copy = self.folder / "out" / self.column("folder")[0] / "work/input.txt"
        self.assertEqual(copy.read_bytes(), b"1 8\r\n2x4=8 \xe9 {other} ${seed}\r\n")

    def test_an_argument_that_names_a_template_gets_the_filled_copy(self):
        (self.folder / "gate/in").write_text("{ranks} 0")
        self.sweep("--np", "1,2", "--template", "gate/in", *MODELLED, "./amdahl", "gate/in")
        self.assert_column("simulated_seconds", [1, 2])

    def test_standard_input_is_a_template_too(self):
        (self.folder / "in").write_text("{n} 0")
        self.sweep("--np", "1", "--value", "n=3,4", "--stdin", "in", *MODELLED, "./amdahl", "/dev/stdin")
        self.assert_column("simulated_seconds", [3, 4])

    def test_relative_paths_work_as_under_emurun(self):
        (self.folder / "input.txt").write_text("3 0")
        self.sweep("--np", "1", *MODELLED, f"../{self.folder.name}/amdahl", f"../{self.folder.name}/input.txt")
        self.assert_column("simulated_seconds", [3])

    def test_values_stay_text(self):
        self.sweep("--np", "1", "--value", r"x==1+1,-2,$(touch y)$\frac,a\,b,[1,2]", *MODELLED, "./amdahl", 1, 0, "{x}")
        self.assertEqual(self.column("x"), ["'=1+1", "-2", r"$(touch y)$\frac", "a,b", "[1,2]"])


class Failures(SweepTest):
    def test_a_point_that_does_not_finish_has_a_cause_and_no_time(self):
        ways = {"deadlock": "deadlock", "abort": "aborted", "crash": "crashed", "status": "failed", "slow": "stopped"}
        words = (
            "--np",
            "1,3",
            "--value",
            f"how={','.join(ways)}",
            *MODELLED,
            "--stop-at=99",
            "./amdahl",
            0,
            6,
            "{how}",
        )
        self.sweep(*words, status=1)
        self.assertEqual(self.column("outcome")[1::2], list(ways.values()))
        self.assert_column("simulated_seconds", [6, None] * 5)
        self.assert_column("speedup_mean", [1, None] * 5, "spread.csv")
        causes = ("deadlock", "Abort", "status 139", "residual", "99 s")
        for cause, expected in zip(self.column("cause")[1::2], causes, strict=True):
            self.assertIn(expected, cause)
        self.assertIn("0 to run", self.sweep(*words, status=1).stderr)
        self.assertIn("5 to run", self.sweep("--retry-failed", *words, status=1).stderr)

    def test_a_timeout_and_a_refusal_lose_no_other_point(self):
        axes = ("--np", "3", "--platform", "default,missing")
        self.sweep(*axes, "--timeout", "0.3", *MODELLED, "./amdahl", 0, 6, "wait", status=1)
        self.assertEqual(self.column("outcome")[0], "timeout")
        self.open_gate()
        self.sweep(*axes, *MODELLED, "./amdahl", 0, 6, "wait", status=1)
        self.assertEqual(self.column("outcome"), ["finished", "refused"])
        self.assertIn("missing", self.column("cause")[1])

    def test_mistakes_are_explained_before_anything_runs(self):
        for expected, *words in (
            ("whole numbers", "--np", "0", "--", "./amdahl"),
            ("empty value", "--np", "1,,2", "--", "./amdahl"),
            ("after --", "--np", "1", "./amdahl"),
            ("no program", "--np", "1", "--", "--seed", "1"),
            ("Write ./amdahl", "--np", "1", "--", "amdahl"),
            ('Did you mean "--platform"', "--np", "1", "--", "--platfrom", "x", "./amdahl"),
            ("before it", "--np", "1", "--", "-np", "2", "./amdahl"),
            ("also an axis", "--np", "1", "--seed", "1", "--", "--seed", "2", "./amdahl"),
            ("change nothing", "--np", "1", "--value", "nb=1", "--", "./amdahl", "{NB}"),
            ("plain name", "--np", "1", "--template", "../x=amdahl", "--", "./amdahl"),
            ("plain name", "--np", "1", "--", "--advise", "gate/x", "./amdahl"),
            ("above zero", "--np", "1", "--sequential", "nan", "--", "./amdahl"),
            ("no point has", "--np", "1", "--sequential", "platform=x:1", "--", "./amdahl"),
            ("the limit", "--np", "1-1000", "--seed", "1-1000", "--", "./amdahl"),
        ):
            with self.subTest(words):
                self.assertIn(expected, self.sweep(*words, status=2).stderr)
                self.assertFalse((self.folder / "out").exists())


class Resuming(SweepTest):
    def test_an_interrupted_sweep_ends_its_runs_and_keeps_its_results(self):
        words = ("--np", "1-4", "--jobs", "1", *MODELLED, "./amdahl", "0", "12", "wait")
        for ending in (signal.SIGINT, signal.SIGKILL):
            self.out = ending.name
            (self.folder / "gate/open").unlink(missing_ok=True)
            sweep, pid = self.start_and_block(*words)
            self.assertIn("another sweep is running", self.sweep(*words, status=2).stderr)
            sweep.send_signal(ending)
            self.assertIn(sweep.wait(30), (128 + ending, -ending))
            wait_until(lambda pid=pid: has_ended(pid), "the run ends")
            if ending == signal.SIGINT:
                self.assertEqual(self.column("outcome"), ["finished", "finished", "pending", "pending"])
            done = self.run_stamps()
            self.open_gate()
            self.assertIn("2 done before", self.sweep(*words).stderr)
            self.assertLess(done.items(), self.run_stamps().items())
            self.assert_column("speedup", [1, 2, 3, 4])

    def test_more_values_and_more_axes_reuse_what_is_done(self):
        self.sweep("--np", "1,2", *MODELLED, "./amdahl", 0, 4)
        done = self.run_stamps()
        self.assertIn(
            "2 done before, 4", self.sweep("--np", "1,2,4", "--seed", "0,1", *MODELLED, "./amdahl", 0, 4).stderr
        )
        self.assertLess(done.items(), self.run_stamps().items())

    def test_another_command_program_input_or_platform_is_refused(self):
        files = {"data": "1 0", "extra": "", "base.toml": 'format = 1\nbase = "default"\n'}
        for name, text in (files | {"top.toml": 'format = 1\nbase = "base.toml"\n'}).items():
            (self.folder / name).write_text(text)
        words = ("--np", "1", "--input", "extra", *MODELLED, "--platform", "top.toml", "./amdahl", "data")
        self.sweep(*words)
        table = self.table()
        self.assertIn("a different sweep", self.sweep(*words, "more", status=2).stderr)
        for name in ("amdahl", *files):
            content = (self.folder / name).read_bytes()
            (self.folder / name).write_bytes(content + b"\n")
            self.assertIn(f"{name} has changed", self.sweep(*words, status=2).stderr)
            (self.folder / name).write_bytes(content)
        self.assertEqual(self.table(), table)
        self.assertIn("0 to run", self.sweep(*words).stderr)

    def test_somebody_elses_results_are_left_alone(self):
        (self.folder / "out").mkdir()
        (self.folder / "out/results.csv").write_text("mine")
        self.sweep("--np", "1", *MODELLED, "./amdahl", 1, 1, status=2)
        self.assertEqual((self.folder / "out/results.csv").read_text(), "mine")
