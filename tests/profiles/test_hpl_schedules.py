"""HPL's pivot search and long broadcasts run as schedules, and give just what HPL's own code gives.

A traced run takes the plain path, since a trace needs every call.
"""

import itertools
import subprocess
from dataclasses import replace

import netlib_shape

from support import hpl
from support.runs import TestInFolder

SAME = ("simulated_seconds", "messages", "bytes", "message_digest")
SMALL = hpl.Input(sizes=(1000,), blocks=(48,), grids=((5, 7),))


class Schedules(TestInFolder):
    def assert_as_plain(self, hpl_input, *options, program=None):
        """Returns the share of the plain run's switches that is left."""
        fast, plain = (
            hpl.emulate(program or hpl.xhpl(), hpl_input, *options, *more, folder=self.folder)
            for more in ([], ["--trace", "trace.json", "--trace-window", "0:1e-9"])
        )
        self.assertEqual({key: fast.summary[key] for key in SAME}, {key: plain.summary[key] for key in SAME})
        self.assertEqual(hpl.results(fast.stdout), hpl.results(plain.stdout))
        return fast.summary["switches"] / plain.summary["switches"]

    def test_every_broadcast_and_depth_on_grids_of_every_shape(self):
        grids = ((1, 4), (2, 2), (3, 2), (4, 3), (6, 5), (7, 4), (11, 2), (8, 1))
        for swap, column_major in enumerate((True, False, True)):
            with self.subTest(swap=swap):
                cases = {"sizes": (203,), "blocks": (16,), "broadcasts": hpl.BROADCASTS, "depths": hpl.DEPTHS}
                hpl_input = replace(SMALL, grids=grids, swap=swap, column_major=column_major, **cases)
                self.assert_as_plain(hpl_input, "--platform", "stampede")

    def test_every_factorization(self):
        hpl_input = replace(SMALL, sizes=(300,), panel_factorizations=(0, 1, 2), recursive_factorizations=(0, 1, 2))
        for transposed in (False, True):
            with self.subTest(transposed=transposed):
                self.assert_as_plain(replace(hpl_input, transposed_l1=transposed), "--platform", "stampede")

    def test_on_hosts_with_many_ranks_and_noisy_kernels(self):
        for platform, broadcast in itertools.product(("dahu-2020-01", "archer2"), (2, 4, 5)):
            with self.subTest(platform=platform, broadcast=broadcast):
                hpl_input = replace(SMALL, broadcasts=(broadcast,), depths=(1,))
                self.assert_as_plain(hpl_input, "--platform", platform, "--kernels", "model", "-ppn", 8)

    def test_most_messages_wake_no_rank(self):
        # The first of 21 panels is HPL's own. The swaps are too, and are 7 exchanges to a panel's 48 searches.
        self.assertLess(self.assert_as_plain(SMALL, "--platform", "stampede"), 0.4)

    def test_an_hpl_that_sends_otherwise_keeps_its_own_code(self):
        subprocess.run(["tar", "-xf", netlib_shape.tarball()], cwd=self.folder, check=True)
        source = self.folder / "hpl-2.3/src/pfact/HPL_pdmxswp.c"
        head, tail = source.read_text(encoding="latin-1").rsplit("}", 1)
        source.write_text(head + "MPI_Barrier(PANEL->grid->col_comm); }" + tail, encoding="latin-1")
        subprocess.run(["tar", "-czf", "changed.tar.gz", "hpl-2.3"], cwd=self.folder, check=True)
        subprocess.run([hpl.BUILD_HPL, "--tarball", "changed.tar.gz", "changed"], cwd=self.folder, check=True)
        self.assert_as_plain(SMALL, "--platform", "stampede", program=self.folder / "changed/xhpl")
