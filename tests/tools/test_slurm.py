"""emusweep's job arrays, against a real Slurm whose arrays hold at most 3 tasks."""

import signal
import subprocess

from private_slurm import PrivateSlurm
from sweeps import MODELLED, SweepTest, wait_until

# Each look at the gate takes simulated time, which must vanish beside the work.
WAITING = ("--np", "1,3", "--slurm", *MODELLED, "./amdahl", "0", "6000", "wait")


class Slurm(SweepTest):
    @classmethod
    def setUpClass(cls):
        cls.slurm = cls.enterClassContext(PrivateSlurm())
        cls.slurm.start()
        cls.environment = cls.slurm.environment

    def tasks(self, columns):
        """Of this test only: the working folder tells them apart."""
        lines = self.slurm.ask("squeue", "-hr", "--states=all", f"--format={columns}|%Z").splitlines()
        return [line.rpartition("|")[0] for line in lines if str(self.folder) in line]

    def test_it_listens_on_loopback_only(self):
        listening = [line.split()[3] for line in subprocess.check_output(["ss", "-Hltn"], text=True).splitlines()]
        for port in self.slurm.ports:
            self.assertEqual([each for each in listening if each.endswith(f":{port}")], [f"127.0.0.1:{port}"])

    def test_a_sweep_is_cut_into_arrays_with_the_users_options(self):
        self.out = "it's 5%j $(off)"
        words = ("--np", "1-5", "--jobs", "2", "--sbatch=--comment=a $b", *MODELLED, "./amdahl", 0, 60, "deadlock")
        self.sweep(*words, status=1)
        self.assert_column("speedup", [1, 2, None, 4, 5])
        self.assertEqual(self.column("outcome")[2], "deadlock")
        self.assertEqual(sorted(self.tasks("%K %k")), [f"{index} a $b" for index in (0, 0, 1, 1, 2)])

    def test_points_that_measure_the_host_get_a_whole_node(self):
        self.assertIn("whole node", self.sweep("--np", "1,2", "--slurm", "--", "./amdahl", 0, 6).stderr)
        self.assertEqual(self.tasks("%C"), ["4", "4"])

    def test_a_refusal_of_sbatch_is_passed_on(self):
        self.assertIn("invalid partition", self.sweep("--sbatch=--partition=none", *WAITING, status=2).stderr)

    def test_the_jobs_of_a_killed_sweep_are_collected_and_not_repeated(self):
        sweep, _ = self.start_and_block(*WAITING)
        sweep.kill()
        sweep.wait()
        self.assertIn("scancel", self.sweep(*(word for word in WAITING if word != "--slurm"), status=2).stderr)
        with self.start(*WAITING, stderr=subprocess.PIPE) as again:
            first_line = again.stderr.readline()
            self.open_gate()
            again.communicate(timeout=90)
        self.assertIn(b"Slurm still has", first_line)
        self.assert_column("speedup", [1, 3])
        self.assertEqual(len(self.tasks("%i")), 2)

    def test_an_interrupt_cancels_the_jobs(self):
        sweep, _ = self.start_and_block(*WAITING)
        sweep.send_signal(signal.SIGINT)
        self.assertEqual(sweep.wait(30), 130)
        wait_until(self.slurm.is_idle, "the jobs end")

    def test_a_task_that_slurm_ends_is_recorded_and_tried_again(self):
        sweep, _ = self.start_and_block(*WAITING)
        self.slurm.ask("scancel", *(task for task in self.tasks("%i") if task.endswith("_1")))
        self.assertEqual(sweep.wait(60), 1)
        self.assertEqual(self.column("outcome"), ["finished", "lost"])
        self.assertIn("CANCELLED", self.column("cause")[1])
        self.open_gate()
        self.sweep(*WAITING)
        self.assert_column("speedup", [1, 3])

    def test_tasks_cancelled_before_they_start_are_recorded(self):
        sweep = self.start("--sbatch=--hold", *WAITING)
        wait_until(lambda: self.tasks("%F"), "the array is submitted")
        self.slurm.ask("scancel", self.tasks("%F")[0])
        self.assertEqual(sweep.wait(30), 1)
        self.assertEqual(self.column("outcome"), ["lost", "lost"])
