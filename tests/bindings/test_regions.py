"""The regions of the summary. The program's arguments are its script: see regions.c."""

import os

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec

PROGRAM = BUILD / "tests/regions"


class Regions(TestInFolder):
    def emulate(self, script, *options, status=0):
        return emurun(3, "--compute", "ignore", *options, PROGRAM, *script.split(), folder=self.folder, status=status)

    def regions(self, script, *options):
        """The seconds, their mean, the entries and the ranks. Barriers take microseconds."""
        return {
            name: (round(region["seconds"], 3), round(region["mean_seconds"], 3), region["entries"], region["ranks"])
            for name, region in self.emulate(script, *options).summary["regions"].items()
        }

    def test_a_run_that_enters_none_has_none(self):
        self.assertNotIn("regions", self.emulate("s1 p0 p2").summary)

    def test_the_time_is_the_largest_total_of_a_rank(self):
        self.assertEqual(self.regions("s100 +a r1 -a s100 +a r2 -a"), {"a": (2 * 3, 3, 2, 3)})

    def test_waiting_counts_and_regions_may_overlap(self):
        self.assertEqual(self.regions("+a r1 +b -a b -b"), {"a": (2, 1, 1, 3), "b": (2, 1, 1, 3)})

    def test_only_ranks_that_enter_count(self):
        self.assertEqual(self.regions("0 +a s5 -a"), {"a": (5, 5, 1, 1)})

    def test_pcontrol_is_a_switch_that_may_stay_on(self):
        script = "s100 p0 p1 s1 p1 p2 s2 p0 p0 s100 p1 s4 p-1 s100 p1 s8"
        self.assertEqual(self.regions(script), {"MPI_Pcontrol": (15, 15, 3, 3)})
        self.assertNotIn("region", self.emulate(script).stderr)

    def test_a_region_left_open_lasts_to_the_end_with_a_warning(self):
        self.assertEqual(self.regions("s1 +a s2"), {"a": (2, 2, 1, 3)})
        self.assertIn("rank 0 ends inside the region 'a'", " ".join(self.emulate("+a").summary["warnings"]))

    def test_a_stop_cuts_a_region(self):
        self.assertEqual(self.regions("s1 +a s9 b -a", "--stop-at", "4"), {"a": (3, 3, 1, 3)})

    def test_mistakes_stop_the_run(self):
        for script, words in (("+a +a", "is inside"), ("+a -b", "is outside"), ("+", "without a name")):
            self.assertIn(words, self.emulate(script, status=1).stderr)

    def test_a_name_need_not_be_unicode(self):
        self.assertEqual(list(self.regions(os.fsdecode(b"+\xe9t -\xe9t"))), [r"\xe9t"])

    def test_the_same_binary_runs_under_a_real_mpi(self):
        mpiexec(2, PROGRAM, "+a", "p1", "b", "p0", "-a", folder=self.folder)
