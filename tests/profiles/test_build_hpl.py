"""scripts/build-hpl makes an ordinary xhpl: these tests run it under the real MPICH, without emurun."""

from dataclasses import replace

import netlib_shape

from support import hpl
from support.runs import TestInFolder, mpiexec, run

SMALL = hpl.Input(sizes=(100,), blocks=(16,), grids=((1, 2),))


class Program(TestInFolder):
    def test_reads_hpl_dat_and_prints_its_results(self):
        SMALL.write(self.folder)
        for program in (hpl.xhpl(), hpl.xhpl("--tarball", netlib_shape.tarball())):
            output = mpiexec(2, program, folder=self.folder).stdout
            self.assertRegex(output, r"WC05C2R4 +100 +16 +1 +2 ")
            self.assertEqual(hpl.tally(output), {"passed": 1})
            self.assertEqual([file.name for file in self.folder.iterdir()], ["HPL.dat"])

    def test_writes_to_the_device_that_the_input_names(self):
        replace(SMALL, device=7).write(self.folder)
        self.assertEqual(hpl.tally(mpiexec(2, hpl.xhpl(), folder=self.folder).stderr), {"passed": 1})
        replace(SMALL, device=8).write(self.folder)
        self.assertEqual(mpiexec(2, hpl.xhpl(), folder=self.folder).stdout, "")
        self.assertEqual(hpl.tally((self.folder / "HPL.out").read_text()), {"passed": 1})

    def test_stops_without_an_input(self):
        # Without mpiexec, which may drop the last words of a rank that aborts.
        result = run([hpl.xhpl()], self.folder, status=1)
        self.assertIn("cannot open HPL.dat", result.stderr)
        self.assertEqual(hpl.results(result.stdout), [])

    def test_stops_on_an_illegal_input(self):
        replace(SMALL, grids=((2, 2),)).write(self.folder)
        result = mpiexec(2, hpl.xhpl(), folder=self.folder, status=1)
        self.assertIn("Need at least 4 processes", result.stderr)
        self.assertEqual(hpl.results(result.stdout), [])


class BadTarball(TestInFolder):
    def complaint(self, name):
        return run([hpl.BUILD_HPL, "--tarball", name, "out"], self.folder, status=2).stderr

    def test_missing(self):
        self.assertIn("hpl.tar.gz: no such file", self.complaint("hpl.tar.gz"))

    def test_cut_short(self):
        (self.folder / "hpl.tar.gz").write_bytes(netlib_shape.tarball().read_bytes()[:5000])
        self.assertIn("not a whole tar archive", self.complaint("hpl.tar.gz"))

    def test_something_else(self):
        (self.folder / "notes").touch()
        run(["tar", "-cf", "notes.tar", "notes"], self.folder)
        self.assertIn("does not hold HPL", self.complaint("notes.tar"))
