"""Each rank owns what a process owns: timers, signals, stacks, clocks, memory figures, descriptors and variables."""

from support import BUILD
from support.runs import EMURUN, ENVIRONMENT, TestInFolder, emurun, mpiexec, open_mpiexec, run

TIMERS = BUILD / "tests/timers"
OWN = BUILD / "tests/own-process"
IGNORE = ("--compute", "ignore")
WAITS = ("sleep", "posix", "descriptor", "read", "blocked", "poll", "kill", "stack")


class Timers(TestInFolder):
    def test_the_cases_hold_under_mpich(self):
        for case in (*WAITS, "spin", "jump", "cpu"):
            with self.subTest(case):
                mpiexec(2, TIMERS, case, 0.19, folder=self.folder, timeout=20)

    def test_they_end_waits_at_the_simulated_time(self):
        for case in (*WAITS, "spin"):
            with self.subTest(case):
                emurun(2, *IGNORE, TIMERS, case, 1e-3, folder=self.folder, timeout=20)

    def test_they_interrupt_measured_computation(self):
        for case in ("spin", "jump", "cpu"):
            with self.subTest(case):
                emurun(2, TIMERS, case, 0.02, folder=self.folder, timeout=60)

    def test_a_loop_that_only_a_timer_ends_takes_time_although_computation_is_ignored(self):
        result = emurun(2, *IGNORE, TIMERS, "jump", 0.005, folder=self.folder, timeout=60)
        self.assertIn("the time of such loops counts", result.stderr)

    def test_a_signal_without_a_handler_ends_the_run(self):
        result = emurun(2, *IGNORE, TIMERS, "unhandled", 0, folder=self.folder, status=128 + 14)
        self.assertIn("a timer of rank 1", result.stderr)
        self.assertAlmostEqual(result.summary["simulated_seconds"], 2, places=3)

    def test_a_periodic_timer_hides_no_deadlock(self):
        result = emurun(2, *IGNORE, TIMERS, "stuck", 0, folder=self.folder, status=1, timeout=20)
        self.assertRegex(result.stderr, "(?s)deadlock.*MPI_Recv")


class OwnProcess(TestInFolder):
    def lines(self, result):
        return sorted(result.stdout.splitlines())

    def test_each_rank_has_its_own(self):
        deep = ("deep", BUILD / "tests/libdeep-clock.so")
        for case in (("raw-clocks",), deep, ("cpu-clocks",), ("stack",), ("memory",), ("children",)):
            with self.subTest(case[0]):
                mpiexec(2, OWN, *case, folder=self.folder, timeout=20)
                emurun(2, "-ppn", 2, *IGNORE, OWN, *case, folder=self.folder, timeout=20)

    def test_an_old_library_takes_the_output_for_a_pipe(self):
        mpiexec(2, OWN, "old-status", folder=self.folder)
        run(["sh", "-c", '"$@" >file', "sh", EMURUN, "-np", 2, OWN, "old-status"], self.folder)

    def test_ranks_reopen_their_errors_beside_other_files(self):
        for launch in (mpiexec, emurun):
            launch(3, OWN, "reopen", folder=self.folder, timeout=20)
            self.assertEqual(
                [(self.folder / f"errors.{rank}").read_text() for rank in range(3)], ["of 0", "of 1", "of 2"]
            )
            for file in self.folder.glob("errors.*"):
                file.unlink()

    def test_the_limit_of_the_stack_is_that_of_the_option(self):
        emurun(2, "--stack-size", "256KiB", OWN, "stack", folder=self.folder)

    def test_variables_are_those_of_hydra(self):
        case = (OWN, "variables", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS")
        expected = self.lines(mpiexec(3, *case, folder=self.folder))
        self.assertEqual(expected[2], "2: 2 3 2 3")
        self.assertEqual(self.lines(emurun(3, "-ppn", 3, *case, folder=self.folder)), expected)

    def test_variables_are_those_of_open_mpi(self):
        names = [f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE", "NODE_RANK")]
        script = "echo $PMIX_RANK: " + " ".join(f"${name}" for name in names)
        expected = self.lines(open_mpiexec(3, "sh", "-c", script, folder=self.folder))
        self.assertEqual(self.lines(emurun(3, "-ppn", 3, OWN, "variables", *names, folder=self.folder)), expected)

    def test_variables_follow_the_hosts_and_not_the_real_job(self):
        names = [f"SLURM_{name}" for name in ("PROCID", "NTASKS", "LOCALID", "NODEID", "NNODES")]
        outer_job = ENVIRONMENT | dict.fromkeys(names, "9")
        result = emurun(3, "-ppn", 2, OWN, "variables", *names, folder=self.folder, environment=outer_job)
        self.assertEqual(self.lines(result), ["0: 0 3 0 0 2", "1: 1 3 1 0 2", "2: 2 3 0 1 2"])

    def test_entropy_follows_the_seed_only_in_a_repeatable_run(self):
        def draws(*options):
            lines = self.lines(emurun(2, *options, OWN, "entropy", folder=self.folder))
            self.assertEqual(len({line.split()[1] for line in lines}), 12)
            return set(lines)

        first = draws(*IGNORE, "--seed", 5)
        self.assertEqual(draws(*IGNORE, "--seed", 5, "--privatize", "mmap"), first)
        self.assertFalse(draws(*IGNORE, "--seed", 6) & first)
        self.assertFalse(draws("--seed", 5) & draws("--seed", 5))

    def test_an_abort_shows_its_callers(self):
        result = emurun(2, OWN, "abort", folder=self.folder, status=3)
        self.assertRegex(result.stderr, r"(?s)rank 1 calls MPI_Abort with code 3.*give_up.*own_process.cpp:\d+.*main")
