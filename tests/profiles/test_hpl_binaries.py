"""However xhpl was built, it gets the same prediction, or a refusal with the cause and the remedy."""

import netlib_shape

from support import hpl
from support.runs import TestInFolder, run

COMPUTED = hpl.Input(sizes=(200,), blocks=(16,), grids=((2, 3),), broadcasts=hpl.BROADCASTS, depths=(0, 1))
FOLDED = hpl.Input(sizes=(30_000,), grids=((3, 4),), broadcasts=(1, 5), depths=(0, 1))


class Binary(TestInFolder):
    def assert_computes(self, program):
        result = hpl.emulate(program, COMPUTED, "--profile", "none", folder=self.folder)
        self.assertEqual(hpl.tally(result.stdout), {"passed": COMPUTED.cases}, result)


class Accepted(Binary):
    def assert_like_stock(self, program):
        self.assert_computes(program)
        stock, other = (
            hpl.emulate(each, FOLDED, "--platform", "stampede", folder=self.folder) for each in (hpl.xhpl(), program)
        )
        self.assertEqual(hpl.tally(other.stdout), {"unchecked": FOLDED.cases}, other)
        # The same calls with the same sizes must cost the same.
        self.assertEqual(hpl.results(other.stdout), hpl.results(stock.stdout))
        for key in ("simulated_seconds", "messages", "bytes"):
            self.assertEqual(other.summary[key], stock.summary[key], key)

    def static(self, *options):
        program = hpl.xhpl("--static-blas", *options)
        self.assertNotIn("blas", run(["readelf", "--dynamic", program], self.folder).stdout)
        return program

    def test_cblas(self):
        self.assert_like_stock(hpl.xhpl("-DHPL_CALL_CBLAS"))

    def test_static_blas(self):
        self.assert_like_stock(self.static())

    def test_static_cblas(self):
        self.assert_like_stock(self.static("-DHPL_CALL_CBLAS"))

    def test_netlib(self):
        self.assert_like_stock(hpl.xhpl("--tarball", netlib_shape.tarball()))


class Refused(Binary):
    def assert_refused(self, program, cause, remedy):
        # With a small input, since a binary that slipped through unrecognised would really compute.
        result = hpl.emulate(program, COMPUTED, folder=self.folder, status=2)
        self.assertRegex(result.stderr, cause)
        self.assertRegex(result.stderr, remedy)
        self.assertEqual(result.stdout, "")
        self.assert_computes(program)

    def test_stripped(self):
        run(["strip", "-o", "xhpl", hpl.xhpl()], self.folder)
        self.assert_refused("./xhpl", cause="stripped", remedy="(?i)build|link|unstripped")

    def test_link_time_optimised(self):
        self.assert_refused(hpl.xhpl("--cflags", "-flto"), cause="inlin", remedy="-flto|-fno-lto")
