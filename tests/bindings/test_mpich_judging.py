"""The rules by which scripts/mpich-suite counts, on made-up lists and outputs."""

import tempfile
import unittest
from pathlib import Path

from mpich_suite.report import Kind, Outcome, under_target
from mpich_suite.running import why_failed
from mpich_suite.testlists import listed, parse

PLAIN = parse("attr", ["plain", "2"])
FATAL = parse("errhan", ["fatal", "1", "resultTest=TestErrFatal"])


class Judging(unittest.TestCase):
    def test_a_pass_is_no_errors_once_and_nothing_else(self):
        self.assertIsNone(why_failed(PLAIN, 0, "emurun: a note\n No Errors\n"))
        for status, output in [(1, " No Errors\n"), (0, ""), (0, " No Errors\n" * 2), (0, "got 3\n No Errors\n")]:
            self.assertIsNotNone(why_failed(PLAIN, status, output), output)

    def test_a_kill_or_an_unsupported_call_is_not_the_expected_failure(self):
        self.assertIsNone(why_failed(FATAL, 1, "Fatal error\n"))
        self.assertIsNotNone(why_failed(FATAL, 0, ""))
        self.assertIsNotNone(why_failed(FATAL, -24, ""))
        self.assertIsNotNone(why_failed(FATAL, 1, "emurun: rank 0 calls MPI_X, which emurun does not support.\n"))

    def test_variants_by_control_variable_count_once(self):
        top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (top / "coll/inner").mkdir(parents=True)
        (top / "coll/testlist").write_text("a 4\na 4 env=MPIR_CVAR_X=1\n#b 2\na 4 arg=-n=1 env=Y=2\ninner\n")
        (top / "coll/inner/testlist").write_text("c\n")
        names = [str(test) for test in listed(top, "coll", whole_pool=False)]
        self.assertEqual(names, ["coll/a -n 4", "coll/a -n 4 -n=1 Y=2", "coll/inner/c -n 2"])

    def test_the_target_is_a_share_of_the_judged_tests(self):
        passed, failed, excluded = (Outcome(PLAIN, kind) for kind in (Kind.PASSED, Kind.FAILED, Kind.EXCLUDED))
        self.assertEqual(under_target([passed] * 49 + [failed, excluded]), [])
        self.assertEqual(under_target([passed] * 48 + [failed, excluded]), ["attr"])
        self.assertEqual(under_target([excluded]), ["attr"])
