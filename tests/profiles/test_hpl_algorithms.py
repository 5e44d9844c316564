"""Every algorithm of HPL, in each of its builds: right when computed, and sending the same when folded."""

import itertools
from dataclasses import replace

from support import hpl
from support.runs import TestInFolder, mpiexec

# One size leaves a partial last block; the other has fewer blocks than the wider grids have columns.
ALL_CASES = hpl.Input(
    sizes=(19, 101),
    blocks=(8,),
    grids=((1, 1), (1, 2), (1, 5), (3, 1), (2, 2), (2, 3), (5, 3), (3, 7)),
    broadcasts=hpl.BROADCASTS,
    depths=hpl.DEPTHS,
    swap_threshold=12,  # so that the mixed swap takes both of its ways
)
MODERATE = hpl.Input(sizes=(1200,), blocks=(32,), grids=((3, 4),), threshold=-16.0, swap_threshold=150)


def every_swap_and_mapping():
    """An input holds only one swap and one mapping. The forms of L1 and U, and equilibration, vary along."""
    for index, (swap, column_major) in enumerate(itertools.product(hpl.SWAPS, (False, True))):
        forms = {"transposed_l1": index % 3 == 0, "transposed_u": index % 2 == 0, "equilibrate": index in (1, 2, 5)}
        yield replace(ALL_CASES, swap=swap, column_major=column_major, **forms)


class Build(TestInFolder):
    options = ()

    def emulate(self, hpl_input, *options):
        return hpl.emulate(hpl.xhpl(*self.options), hpl_input, *options, folder=self.folder)

    def assert_same_traffic(self, hpl_input):
        real = self.emulate(hpl_input, "--profile", "none")
        folded = self.emulate(hpl_input)
        self.assertEqual((real.summary["results_are_real"], folded.summary["results_are_real"]), (True, False))
        for key in ("messages", "bytes"):
            self.assertGreater(real.summary[key], 0)
            self.assert_within(0.02, folded.summary[key], real.summary[key], key)


class EveryBuild:
    def test_passes_the_residual_check(self):
        for hpl_input in every_swap_and_mapping():
            with self.subTest(hpl_input):
                result = self.emulate(hpl_input, "--profile", "none")
                self.assertEqual(hpl.tally(result.stdout), {"passed": hpl_input.cases}, result)

    def test_finishes_unchecked_with_the_profile(self):
        for hpl_input in every_swap_and_mapping():
            with self.subTest(hpl_input):
                result = self.emulate(hpl_input)
                self.assertEqual(hpl.tally(result.stdout), {"unchecked": hpl_input.cases}, result)
                self.assertEqual(len(hpl.results(result.stdout)), hpl_input.cases)

    def test_profile_keeps_the_traffic(self):
        self.assert_same_traffic(replace(MODERATE, sizes=(600,), broadcasts=hpl.BROADCASTS, depths=hpl.DEPTHS, swap=2))


class Stock(EveryBuild, Build):
    pass


class NoDatatypes(EveryBuild, Build):
    options = ("-DHPL_NO_MPI_DATATYPE",)


class CopyL(EveryBuild, Build):
    options = ("-DHPL_COPY_L",)


class Cblas(EveryBuild, Build):
    options = ("-DHPL_CALL_CBLAS",)


class AllOptions(EveryBuild, Build):
    options = ("-DHPL_NO_MPI_DATATYPE", "-DHPL_COPY_L", "-DHPL_CALL_CBLAS")


class Traffic(Build):
    def test_each_broadcast_and_swap(self):
        for broadcast, swap in itertools.product(hpl.BROADCASTS, hpl.SWAPS):
            along = {"depths": ((broadcast + swap) % 3,), "column_major": broadcast % 2 == 0, "equilibrate": swap == 1}
            hpl_input = replace(MODERATE, broadcasts=(broadcast,), swap=swap, **along)
            with self.subTest(hpl_input):
                self.assert_same_traffic(hpl_input)


class Factorizations(Build):
    INPUT = hpl.Input(
        sizes=(150,), blocks=(16,), grids=((2, 2),), panel_factorizations=(0, 1, 2), recursive_factorizations=(0, 1, 2)
    )

    def test_residuals_are_those_of_the_real_mpich(self):
        for transposed in (False, True):
            emulated = self.emulate(replace(self.INPUT, transposed_l1=transposed), "--profile", "none")
            real = mpiexec(4, hpl.xhpl(), folder=self.folder)
            self.assertEqual(len(hpl.residuals(real.stdout)), self.INPUT.cases)
            self.assertEqual(hpl.residuals(emulated.stdout), hpl.residuals(real.stdout))

    def test_profile_keeps_the_traffic(self):
        for transposed in (False, True):
            self.assert_same_traffic(replace(self.INPUT, sizes=(600,), threshold=-16.0, transposed_l1=transposed))
