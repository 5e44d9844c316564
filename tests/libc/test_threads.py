import os
from functools import partial

from support import BUILD
from support.runs import emurun
from support.ways import TestEachWay

HELPERS = BUILD / "tests/helpers"
OPENMP = BUILD / "tests/openmp"
PLAIN = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_", "OPENBLAS_"))}


class Threads(TestEachWay):
    def prints(self, text):
        return lambda result, _: self.assertEqual(result.stdout, text)

    def says(self, pattern):
        return lambda result, _: self.assertRegex(result.stderr, pattern)

    def test_threads_see_their_rank(self):
        self.each_way(3, HELPERS, "basics")

    def test_each_rank_has_its_own_keys(self):
        self.each_way(3, HELPERS, "keys")

    def test_threads_that_spin_allocate_and_wait_during_mpi_calls(self):
        self.each_way(3, HELPERS, "busy")

    def test_ended_ranks_give_their_threads_back(self):
        self.emulated(200, HELPERS, "abandon")

    def test_main_thread_leaves_first(self):
        def check(result, _):
            self.assertEqual(sorted(result.stdout.splitlines()), ["outlived 0", "outlived 1"])

        self.each_way(2, HELPERS, "outlive", check=check)

    def test_abort_from_a_thread(self):
        self.each_way(2, HELPERS, "abort", status=7)

    def test_communication_from_a_thread_needs_a_higher_level(self):
        refusal = self.says("MPI_Barrier from a thread.*\n.*MPI_THREAD_SERIALIZED")
        self.emulated(2, HELPERS, "barrier", status=1, check=refusal)

    def test_running_out_of_threads(self):
        self.emulated(1, HELPERS, "huge-stack", status=1, check=self.says("cannot start a thread.*\n.*OMP_NUM_THREADS"))

    def test_openmp_reduction(self):
        self.each_way(3, OPENMP, "four", check=self.prints(f"threads 4 total {3 * 500500 + 3000}\n"))

    def test_mpi_inside_a_parallel_region(self):
        self.each_way(3, OPENMP, "inside")

    def test_omp_num_threads(self):
        environment = PLAIN | {"OMP_NUM_THREADS": "3"}
        self.each_way(1, OPENMP, "default", environment=environment, check=self.prints("threads 3 total 500500\n"))

    def time_of_threads_over_one(self, case, runtime):
        environment = PLAIN | ({"LD_PRELOAD": runtime} if runtime else {})
        result = emurun(1, BUILD / "tests/waits", case, folder=self.folder, environment=environment)
        self.assertNotIn("cannot be preloaded", result.stderr)
        return float(result.stdout)

    def test_waits_at_locks_and_barriers_are_charged_and_no_others(self):
        in_turn = ("barriers", "long-locks", "condition", "semaphores", "omp-barriers", "omp-regions", "omp-critical")
        for case, expected in (
            dict.fromkeys(in_turn, 1) | dict.fromkeys(("short-locks", "omp-balanced"), 0.25)
        ).items():
            # LLVM's runtime also takes the calls that GCC emits.
            for runtime in ("", "libomp.so.5")[: 1 + case.startswith("omp")]:
                with self.subTest(case, runtime=runtime):
                    self.assert_measures(0.15, partial(self.time_of_threads_over_one, case, runtime), expected)

    def test_4096_ranks_with_nothing_set(self):
        total = 4096 * 500500 + 1000 * 4096 * 4095 // 2
        result = emurun(4096, OPENMP, "default", folder=self.folder, environment=PLAIN)
        self.assertEqual(result.stdout, f"threads 1 total {total}\n")

    def test_a_burst_costs_its_longest_chain_of_work(self):
        self.emulated(1, OPENMP, "charges")

    def test_a_rank_is_one_core(self):
        self.emulated(2, OPENMP, "one-core", environment=PLAIN | {"OPENBLAS_NUM_THREADS": "2"})

    def test_blas_on_a_thread(self):
        self.each_way(2, OPENMP, "blas")

    def test_modelled_blas_on_threads_shares_the_cores(self):
        # Four threads each scale 1e9 numbers, at 0.2 ns each.
        for cores, expected in ((4, 0.2), (2, 0.4), (1, 0.8)):
            options = ("--kernels", "model", "--compute", "ignore", "--set", f"hosts.cores={cores}")
            result = emurun(1, *options, OPENMP, "modelled-blas", folder=self.folder)
            self.assert_within(1e-3, result.summary["simulated_seconds"], expected)

    def test_dlopen_on_a_thread(self):
        self.each_way(3, OPENMP, "dlopen", BUILD / "tests/libcounter.so")
