"""Debian's ScaLAPACK, through examples/cholesky, with and without its profile."""

import re
from pathlib import Path

from support import BUILD
from support.runs import TestInFolder, emurun

CHOLESKY = BUILD / "examples/cholesky"
DRIVERS = Path("/usr/lib/x86_64-linux-gnu/scalapack/mpich-tests")
# One factorisation and solve, of order 150 on 2 x 2 ranks. A negative threshold turns the driver's checks off.
DRIVER_INPUT = ["'title'", "'machine'", "'unused'", 6, "'L'", 1, 150, 1, 16, 1, 9, 1, 4, 1, 2, 2, -1.0, "F"]


class Cholesky(TestInFolder):
    def test_the_profile_leaves_the_messages_as_they_are(self):
        for ranks, *problem in [(4, 1100, 64, "L"), (6, 1001, 50, "U")]:
            with self.subTest(ranks=ranks):
                real = emurun(ranks, CHOLESKY, *problem, folder=self.folder)
                self.assertLess(float(re.search(r"info=0 error=(\S+)", real.stdout)[1]), 1e-10)
                profiled = emurun(ranks, "--profile", "scalapack", CHOLESKY, *problem, folder=self.folder)
                self.assertIn("info=0", profiled.stdout)
                self.assertFalse(profiled.summary["results_are_real"])
                for key in ("messages", "bytes"):
                    self.assertEqual(profiled.summary[key], real.summary[key], key)

    def test_so_it_does_for_the_packaged_drivers_in_four_precisions(self):
        (self.folder / "LLT.dat").write_text("".join(f"{line}\n" for line in DRIVER_INPUT))
        for precision in "sdcz":
            traffic = []
            for profile in ("none", "scalapack"):
                run = emurun(4, "--profile", profile, DRIVERS / f"x{precision}llt", folder=self.folder)
                self.assertIn("1 tests completed without checking", run.stdout)
                traffic.append((run.summary["messages"], run.summary["bytes"]))
            self.assertEqual(*traffic, precision)

    def test_a_matrix_of_13_gigabytes_takes_the_time_of_its_flops_and_no_room(self):
        order, ranks, flops = 40_000, 4, 1e12
        run = emurun(ranks, "--profile", "scalapack", CHOLESKY, order, 500, folder=self.folder)
        at_peak = order**3 / 3 / flops / ranks
        self.assertTrue(at_peak < float(re.search(r"seconds=(\S+)", run.stdout)[1]) < 1.5 * at_peak, run)
        self.assertLess(run.summary["peak_memory_bytes"], 500e6)
