"""Sweeps that are larger than what Slurm lets them queue, and what scancel --me does to them."""

import shutil
import subprocess
from pathlib import Path

from private_slurm import PrivateSlurm
from sweeps import MODELLED, SweepTest, wait_until

FIVE = ("--np", "1-5", "--slurm", *MODELLED, "./amdahl", "0", "60000")
SPEEDUPS = [1, 2, 3, 4, 5]


class OnSlurm(SweepTest):
    settings = ""

    @classmethod
    def setUpClass(cls):
        cls.slurm = cls.enterClassContext(PrivateSlurm())
        cls.slurm.start(settings=cls.settings)
        cls.environment = cls.slurm.environment

    def hold_jobs(self, count):
        self.addCleanup(self.slurm.cancel_jobs)
        return [self.slurm.ask("sbatch", "--parsable", "--hold", "--wrap=true").strip() for _ in range(count)]


class SubmitLimit(OnSlurm):
    def limit(self, jobs, reason="AssocMaxSubmitJobLimit"):
        (self.folder / "bin").mkdir(exist_ok=True)
        shutil.copy(Path(__file__).with_name("limited_sbatch.py"), self.folder / "bin/sbatch")
        self.environment = self.slurm.environment | {
            "PATH": f"{self.folder}/bin:{self.slurm.environment['PATH']}",
            "REAL_SBATCH": shutil.which("sbatch"),
            "LIMIT": str(jobs),
            "REASON": reason,
        }

    def test_every_point_runs_in_the_room_that_other_jobs_leave(self):
        self.hold_jobs(1)
        self.limit(3)
        self.assertIn("as room appears", self.sweep("--jobs", "2", *FIVE).stderr)
        self.assert_column("speedup", SPEEDUPS)

    def test_a_sweep_waits_while_other_jobs_take_all_the_room(self):
        others = self.hold_jobs(2)
        self.limit(2, "QOSMaxSubmitJobPerUserLimit")
        with self.start(*FIVE, stderr=subprocess.PIPE) as sweep:
            self.assertTrue(any(b"as room appears" in line for line in sweep.stderr))
            self.slurm.ask("scancel", *others)
            sweep.communicate(timeout=90)
        self.assert_column("speedup", SPEEDUPS)

    def test_a_refusal_that_waiting_cannot_mend_is_an_error(self):
        self.limit(0)
        self.assertIn("waiting would not help", self.sweep(*FIVE, status=2).stderr)
        self.hold_jobs(1)
        self.limit(0, "QOSMaxWallDurationPerJobLimit")
        self.assertIn("QOSMaxWallDurationPerJobLimit", self.sweep(*FIVE, status=2).stderr)

    def test_scancel_me_stops_the_sweep_and_the_same_command_finishes_it(self):
        self.limit(1)
        words = (*FIVE, "wait")
        with (self.folder / "said").open("w") as said:
            sweep = self.start(*words, stderr=said)
        wait_until(lambda: list(self.folder.glob("out/points/np3-*/work/pid")), "the third point starts")
        done = self.run_stamps()
        self.slurm.ask("scancel", "--me")
        self.assertEqual(sweep.wait(60), 1)
        self.assertEqual(self.column("outcome"), ["finished", "finished", "lost", "pending", "pending"])
        self.assertTrue(self.slurm.is_idle())
        self.assertRegex((self.folder / "said").read_text(), "cancelled.* 2 more points.*same command")
        self.open_gate()
        self.assertIn("2 done before", self.sweep(*words).stderr)
        self.assertLess(done.items(), self.run_stamps().items())
        self.assert_column("speedup", SPEEDUPS)

    def test_arrays_that_never_started_are_seen_to_be_cancelled_at_once(self):
        sweep = self.start("--sbatch=--hold", "--jobs", "1", "--np", "1-4", *FIVE[2:])
        wait_until(lambda: self.slurm.ask("squeue", "-hr").count("\n") == 4, "both arrays are submitted")
        self.slurm.ask("scancel", "--me")
        self.assertEqual(sweep.wait(40), 1)
        self.assertEqual(self.column("cause"), ["Slurm ended its task as CANCELLED"] * 4)

    def test_jobs_that_are_cancelled_after_their_sweep_was_killed_run_again(self):
        sweep, _ = self.start_and_block(*FIVE, "wait")
        sweep.kill()
        sweep.wait()
        self.slurm.ask("scancel", "--me")
        self.open_gate()
        self.sweep(*FIVE, "wait")
        self.assert_column("speedup", SPEEDUPS)


class JobCount(OnSlurm):
    settings = "MaxJobCount=6\nMinJobAge=2\n"

    def test_an_array_that_the_controller_has_no_room_for_is_cut(self):
        self.hold_jobs(3)
        self.assertIn("as room appears", self.sweep("--np", "1-3", *FIVE[2:]).stderr)
        self.assert_column("speedup", [1, 2, 3])
