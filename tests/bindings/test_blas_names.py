"""A routine is the same under each of the names that libraries give it."""

from support import BUILD, ROOT
from support.runs import ENVIRONMENT, TestInFolder, emurun

PROGRAM = BUILD / "tests/other-names"
PLATFORM = ("--platform", ROOT / "tests/bindings/blas_platform.toml", "--compute", "ignore")


class Names(TestInFolder):
    def test_each_is_modelled_and_the_programs_own_daxpy_is_not(self):
        run = emurun(1, *PLATFORM, "--kernels", "model", PROGRAM, folder=self.folder)
        self.assertEqual(run.stdout.splitlines(), ["0 1123"] * 5 + ["6"])

    def test_each_reaches_its_own_real_routine(self):
        run = emurun(1, *PLATFORM, PROGRAM, folder=self.folder)
        self.assertEqual(run.stdout.splitlines(), ["2 0", "1 0", "3 0", "4 0", "5 0", "6"])

    def test_the_threads_of_openblas_do_not_move_the_clock(self):
        environment = ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "2"}
        run = emurun(1, *PLATFORM, BUILD / "tests/large-product", folder=self.folder, environment=environment)
        self.assertEqual(run.summary["simulated_seconds"], 0)
