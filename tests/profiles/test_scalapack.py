"""Debian's ScaLAPACK, through examples/cholesky and its own drivers, with and without its profile."""

import re
from pathlib import Path

from support import BUILD, ROOT
from support.runs import TestInFolder, emurun, run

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
                result = emurun(4, "--profile", profile, DRIVERS / f"x{precision}llt", folder=self.folder)
                self.assertIn("1 tests completed without checking", result.stdout)
                traffic.append((result.summary["messages"], result.summary["bytes"]))
            self.assertEqual(*traffic, precision)

    def test_a_matrix_of_13_gigabytes_takes_the_time_of_its_flops_and_no_room(self):
        order, ranks, flops = 40_000, 4, 1e12
        result = emurun(ranks, "--profile", "scalapack", CHOLESKY, order, 500, folder=self.folder)
        at_peak = order**3 / 3 / flops / ranks
        self.assertTrue(at_peak < float(re.search(r"seconds=(\S+)", result.stdout)[1]) < 1.5 * at_peak, result)
        self.assertLess(result.summary["peak_memory_bytes"], 500e6)


class LuAndQr(TestInFolder):
    def traffic(self, *words, expected="1 tests completed without checking"):
        result = emurun(6, *words, folder=self.folder)
        self.assertIn(expected, result.stdout)
        return result.summary["messages"], result.summary["bytes"]

    def assert_like_a_random_matrix(self, profiled, real):
        # Two thirds of 1,200 pivots lie on another row of ranks, give or take 2%. Swaps are half the traffic.
        for drawn, found in zip(profiled, real, strict=True):
            self.assertAlmostEqual(drawn / found, 1, delta=0.04)

    def test_a_folded_matrix_of_zeros_sends_what_a_random_one_does(self):
        source = ROOT / "tests/profiles/factor.c"
        run(["mpicc.mpich", "-O2", source, "-l:libscalapack-mpich.so.2.2", "-o", "factor"], self.folder)
        for method, compare in (("QR", self.assertEqual), ("LU", self.assert_like_a_random_matrix)):
            profiled = self.traffic("--profile", "scalapack", "./factor", method, 1200, "zeros", expected="info=0")
            compare(profiled, self.traffic("./factor", method, 1200, expected="info=0"))

    def test_so_do_the_packaged_drivers_in_four_precisions(self):
        head = ["'title'", "'machine'", "'unused'", 6, 1]
        cases = {
            "QR": (["'QR'", 1, 300, 300, 1, 20, 20, 1, 3, 2, -1.0], self.assertEqual),
            "LU": ([1200, 1200, 1, 40, 1, 3, 1, 3, 1, 3, 2, -1.0, "F"], self.assert_like_a_random_matrix),
        }
        for method, (lines, compare) in cases.items():
            (self.folder / f"{method}.dat").write_text("".join(f"{line}\n" for line in [*head, *lines]))
            for driver in (DRIVERS / f"x{precision}{method.lower()}" for precision in "sdcz"):
                with self.subTest(driver.name):
                    compare(self.traffic("--profile", "scalapack", driver), self.traffic(driver))
