"""Kernels that cannot be modelled stop the run, since leaving them out would give a believable wrong time."""

from support import BUILD, ROOT
from support.runs import TestInFolder, emurun, run

PLATFORM = ROOT / "tests/bindings/blas_platform.toml"
PROGRAMS = BUILD / "tests"


class Refusals(TestInFolder):
    def refusal(self, platform, program):
        options = ("--platform", platform, "--kernels", "model", "--compute", "ignore")
        return emurun(1, *options, program, "costs", folder=self.folder, status=2).stderr

    def test_platform_without_a_main_kernel(self):
        for kernel in ("dgemm", "dtrsm"):
            lines = [line for line in PLATFORM.read_text().splitlines() if not line.startswith(kernel)]
            (self.folder / "lacking.toml").write_text("\n".join(lines))
            self.assertIn(f"Add {kernel} to the platform", self.refusal("lacking.toml", PROGRAMS / "kernels-shared"))

    def test_stripped_static_blas(self):
        run(["strip", "-o", "stripped", PROGRAMS / "kernels-static"], self.folder)
        self.assertRegex(self.refusal(PLATFORM, "./stripped"), "is stripped.*\n.*shared BLAS")
