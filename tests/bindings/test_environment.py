"""MPI_Finalize, MPIEXEC_TIMEOUT and MPI_Alloc_mem."""

from support import BUILD
from support.runs import TestInFolder, emurun

LATE_RANK = BUILD / "tests/late_rank"


class Environment(TestInFolder):
    def run_late_rank(self, *before, status=0):
        return emurun(8, "--compute", "ignore", *before, LATE_RANK, folder=self.folder, status=status)

    def test_finalize_waits_for_the_last_rank_at_no_cost(self):
        summary = self.run_late_rank().summary
        self.assertEqual(summary["messages"], 0)
        self.assertAlmostEqual(summary["simulated_seconds"], 5, places=6)

    def test_the_timeout_is_in_simulated_time(self):
        self.run_late_rank("env", "MPIEXEC_TIMEOUT=6")
        result = self.run_late_rank("env", "MPIEXEC_TIMEOUT=4", status=1)
        self.assertIn("MPIEXEC_TIMEOUT", result.stderr)
        self.assertEqual(result.summary["simulated_seconds"], 4)

    def test_alloc_mem_is_folded_like_malloc(self):
        self.assertTrue(self.run_late_rank("--fold-above", "8MiB").summary["results_are_real"])
        self.assertFalse(self.run_late_rank("--fold-above", "1MiB").summary["results_are_real"])
