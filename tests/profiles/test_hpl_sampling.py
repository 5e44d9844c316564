"""HPL's profile with --kernels sample. Its accuracy depends on the host, so benchmarks/sampling.py judges that."""

import re
from dataclasses import replace

from test_hpl_algorithms import Build, every_swap_and_mapping

from support import hpl

SWAPS = ["00N", "01N", "01T", "02N", "03N", "03T", "04N", "04T", "05N", "05T", "06N", "06T", "10N"]
SKIPPED = {"HPL_dlacpy", "HPL_dlatcpy", "HPL_dlocswpN", "HPL_dlocswpT", *(f"HPL_dlaswp{name}" for name in SWAPS)}


class Sampling(Build):
    def test_samples_every_skipped_routine_and_changes_no_message(self):
        sampled_routines = set()
        for every_case in every_swap_and_mapping():
            hpl_input = replace(every_case, grids=((1, 2), (2, 2), (5, 3)), broadcasts=(1,), depths=(1,))
            with self.subTest(hpl_input):
                sampled = self.emulate(hpl_input, "--kernels=sample", "--save-kernels=saved.toml")
                self.assertEqual(hpl.tally(sampled.stdout), {"unchecked": hpl_input.cases}, sampled)
                sampled_routines.update(re.findall(r"(?m)^(\w+) = \[", (self.folder / "saved.toml").read_text()))

                modelled = self.emulate(hpl_input, "--platform=saved.toml")
                self.assertNotIn("never used", modelled.stderr)
                for key in ("messages", "bytes"):
                    self.assertEqual(sampled.summary[key], modelled.summary[key], key)
        self.assertLessEqual(SKIPPED | {"dgemm", "dtrsm", "idamax", "HPL_pipid"}, sampled_routines)
