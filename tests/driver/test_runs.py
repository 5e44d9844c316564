"""How runs end, and what they report."""

from support import BUILD
from support.runs import TestInFolder, emurun

ENDINGS = BUILD / "tests/endings"


class Endings(TestInFolder):
    def end(self, *arguments, status):
        return emurun(2, ENDINGS, *arguments, folder=self.folder, status=status)

    def test_sends_under_the_rendezvous_threshold_need_no_receive(self):
        summary = self.end("exchange", 65535, status=0).summary
        # The exchange, and one round of the barrier.
        self.assertEqual((summary["messages"], summary["bytes"]), (4, 2 * 65535))

    def test_sends_at_the_threshold_deadlock(self):
        result = self.end("exchange", 65536, status=1)
        self.assertIn("in MPI_Send: rank 0 1", result.stderr)
        self.assertEqual(result.summary["outcome"], "deadlock")

    def test_an_unsupported_call_stops_with_its_name(self):
        self.assertIn("calls MPIX_Comm_revoke", self.end("unsupported", status=1).stderr)

    def test_a_bad_argument_names_the_call(self):
        self.assertIn("MPI_Send: there is no rank 99", self.end("bad-rank", status=1).stderr)

    def test_the_status_is_the_programs(self):
        self.assertEqual(self.end("abort", status=42).summary["outcome"], "aborted")
        self.assertEqual(self.end("status", status=7).summary["outcome"], "finished")
        self.assertIn("rank 1 ended with status 5", self.end("quit", status=5).stderr)

    def test_stop_at_ends_an_endless_program(self):
        summary = emurun(2, "--stop-at", "0.01", ENDINGS, "never", folder=self.folder).summary
        self.assertEqual((summary["outcome"], summary["simulated_seconds"]), ("stopped", 0.01))


class Folding(TestInFolder):
    def test_terabytes_fold_and_the_run_says_so(self):
        result = emurun(128, "--fold-above", "1MiB", BUILD / "tests/folded", folder=self.folder)
        self.assertIn("not a solution", result.stderr)
        self.assertFalse(result.summary["results_are_real"])
