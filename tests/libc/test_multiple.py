"""Threads that call MPI. The program checks its own times, which follow from its sleeps."""

import os
from collections.abc import Mapping
from functools import partial

from support import BUILD
from support.runs import ENVIRONMENT, Run, emurun, mpiexec
from support.ways import PRIVATIZATIONS, TestEachWay

MULTIPLE = BUILD / "tests/multiple"
UNIT = 0.01
# Each case sends a few messages, of microseconds each. Measured code adds what the host takes for it.
EXACT, MEASURED, ANY_TIME = UNIT / 100, UNIT / 10, 1000

WAITS_OF_MAIN = (
    *("join", "mutex", "timed-mutex", "rwlock", "condition", "timed-condition", "barrier", "semaphore", "future"),
    *("read", "poll", "spinlock", "spin", "spin-yielding", "spin-locking", "spin-probing", "main-in-mpi", "main-works"),
)
CALLS_AT_ONCE = ("receives", "probes", "tests", "serialized", "critical-tests", "collectives", "window", "progress")
LIVES = ("openmp", "tasks", "cancel", "signal", "ends", "left-behind")
CASES = WAITS_OF_MAIN + CALLS_AT_ONCE + LIVES


class Multiple(TestEachWay):
    def run_cases(
        self, *cases: str, options: tuple[str, ...] = (), status: int = 0, environment: Mapping[str, str] = ENVIRONMENT
    ) -> Run:
        command = ("--compute", "ignore", *options, MULTIPLE, EXACT, *cases)
        result: Run = emurun(2, *command, folder=self.folder, status=status, environment=environment, timeout=60)
        return result

    def test_the_cases_are_right_for_mpich(self) -> None:
        mpiexec(2, MULTIPLE, ANY_TIME, *CASES, folder=self.folder)
        mpiexec(2, MULTIPLE, ANY_TIME, "from-thread", "join", folder=self.folder)

    def test_each_case_as_the_first_to_need_actors(self) -> None:
        for case in CASES:
            with self.subTest(case):
                self.run_cases(case)

    def test_all_cases_in_one_run(self) -> None:
        for privatization in PRIVATIZATIONS:
            with self.subTest(privatization):
                self.run_cases(*CASES, options=("--privatize", privatization))

    def test_with_measured_computation(self) -> None:
        # A stall of the host can be charged, so a run gets more tries.
        def passes(case: str) -> bool:
            return bool(emurun(2, MULTIPLE, MEASURED, case, folder=self.folder, status=None, timeout=60).status == 0)

        for case in ("condition", "barrier", "spin", "spin-counting", "receives", "collectives", "openmp"):
            with self.subTest(case):
                self.assertTrue(any(passes(case) for _ in range(5)))

    def test_llvms_openmp(self) -> None:
        result = self.run_cases("openmp", environment=os.environ | {"LD_PRELOAD": "libomp.so.5"})
        self.assertNotIn("cannot be preloaded", result.stderr)

    def test_llvms_openmp_ends_with_measured_computation(self) -> None:
        options = {"environment": os.environ | {"LD_PRELOAD": "libomp.so.5"}, "status": None, "timeout": 60}
        result = emurun(2, MULTIPLE, MEASURED, "openmp", folder=self.folder, **options)
        # On a busy machine the program may find its times off, but it must come to that.
        self.assertIn(result.summary["outcome"], ("finished", "aborted"))

    def test_another_thread_may_initialize(self) -> None:
        self.run_cases("from-thread", "join", "receives")

    def test_a_spin_that_counts_is_charged_with_a_warning(self) -> None:
        result = emurun(2, "--compute", "ignore", MULTIPLE, MEASURED, "spin-counting", folder=self.folder)
        self.assertRegex("".join(result.summary["warnings"]), "may be spinning")

    def test_threads_that_leave_mpi_to_the_main_one_stay_real(self) -> None:
        self.run_cases("only-main-calls")

    def time_of_threads_over_one(self, case: str, cores: int) -> float:
        options = ("--set", f"hosts.cores={cores}", "--set", "hosts.slots=1")
        return float(emurun(2, *options, MULTIPLE, ANY_TIME, case, folder=self.folder).stdout)

    def test_work_of_four_threads(self) -> None:
        for case, cores, expected in (("side-by-side", 4, 0.25), ("side-by-side", 2, 0.5), ("in-turn", 4, 1)):
            with self.subTest(case, cores=cores):
                self.assert_measures(0.15, partial(self.time_of_threads_over_one, f"work-{case}", cores), expected)

    def test_exit_from_a_thread_ends_its_rank(self) -> None:
        self.assertIn("emurun: finished", self.run_cases("exit", status=3).stderr)

    def test_a_deadlock_of_locks_is_reported(self) -> None:
        report = self.run_cases("deadlock-of-locks", status=1).stderr
        self.assertRegex(report, r"(?s)deadlock.*threads of rank 0.*in a wait for another thread: thread 0")

    def test_a_deadlock_in_mpi_is_reported(self) -> None:
        report = self.run_cases("deadlock-in-mpi", status=1).stderr
        self.assertRegex(report, r"ranks 0 \(MPI_Recv\) and 1 \(MPI_Recv\) wait for each other")
        self.assertIn("in MPI_Recv: thread 1", report)

    def test_a_trace_says_what_it_lacks(self) -> None:
        traced = self.run_cases("receives", "join", options=("--trace", "trace.json"))
        self.assertIn("not their calls", traced.stderr)
