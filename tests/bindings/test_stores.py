"""A plain store into a window is seen when it is made."""

from functools import partial
from itertools import product

from support import BUILD
from support.runs import TestInFolder, emurun


class Stores(TestInFolder):
    def seen_at(self, window, writer):
        return float(emurun(2, "-ppn", 2, BUILD / "tests/stores", window, writer, folder=self.folder).stdout)

    def test_a_store_in_the_middle_of_a_burst(self):
        for window, writer in product(("shared", "remote"), (0, 1)):
            with self.subTest(window, writer=writer):
                self.assert_measures(0.15, partial(self.seen_at, window, writer), 0.5)
