"""emucalib measures a known platform under emurun, and emufit must give that platform back."""

# Each lambda is called before its loop goes on.
# ruff: noqa: B023

import tempfile
import tomllib
import unittest
from pathlib import Path

from fitted import SCRIPTS, kernel_cost, kernel_rule, overhead, polynomial, quantity, segment, transfer

from support import BUILD
from support.runs import emurun, run

KNOWN = Path(__file__).with_name("recovered.toml").resolve()
SIZES = {"remote": [1, 900, 1200, 15_000, 18_000, 120_000, 150_000, 10**7], "local": [1, 7000, 9000, 10**7]}
SHAPES = [(4, 4, 4), (1000, 16, 16), (1000, 1000, 256), (50_000, 50_000, 512)]


class Recovery(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        options = ["--platform", KNOWN, "--kernels", "model", "--compute", "ignore"]
        # With a quarter of this budget, the noise of the largest messages scatters by its whole tolerance.
        emurun(4, *options, BUILD / "calib/emucalib", "--out", "data", "--budget", "40", folder=cls.folder)
        run([SCRIPTS / "emufit", "data", "-o", "fitted.toml", "--no-plots"], cls.folder)
        cls.known = tomllib.loads(KNOWN.read_text())
        cls.fitted = tomllib.loads((cls.folder / "fitted.toml").read_text())

    def compare(self, value_in, tolerance, **labels):
        with self.subTest(**labels):
            known = value_in(self.known)
            self.assertAlmostEqual(value_in(self.fitted), known, delta=tolerance * known)

    def test_the_result_is_calibrated_and_loads(self):
        ran = emurun(4, "--platform", "fitted.toml", BUILD / "tests/no_messages", folder=self.folder)
        self.assertIn("is calibrated", ran.stderr)

    def test_breakpoints_and_thresholds(self):
        for link in SIZES:
            known, fitted = (platform["messages"][link] for platform in (self.known, self.fitted))
            self.assertEqual(len(fitted["segments"]), len(known["segments"]), fitted)
            for index in range(len(known["segments"])):
                self.compare(lambda p: p["messages"][link]["segments"][index]["from"], 0.03, link=link, index=index)
            for key in ("asynchronous_below", "detached_below"):
                self.compare(lambda p: p["messages"][link][key], 0.03, link=link, key=key)

    def test_overheads_transfers_and_their_noise(self):
        for link, sizes in SIZES.items():
            for size in sizes:
                for call in ("send", "isend", "receive"):
                    self.compare(lambda p: overhead(p, link, call, size), 0.02, link=link, size=size, call=call)
                self.compare(lambda p: transfer(p, link, size), 0.03, link=link, size=size)
                self.compare(lambda p: segment(p, link, size)["deviation"], 0.2, link=link, size=size, noise=True)

    def test_the_cable_is_told_from_one_flow_and_from_the_limiter(self):
        for key in ("bandwidth", "latency", "host_limiter"):
            self.compare(lambda p: quantity(p["network"][key]), 0.03, key=key)
        self.compare(lambda p: quantity(segment(p, "remote", 10**7)["flow_bandwidth"]), 0.02)

    def test_the_loopback(self):
        for key in ("bandwidth", "latency"):
            self.compare(lambda p: quantity(p["network"]["loopback"][key]), 0.03, key=key)
        self.assertFalse(self.fitted["network"]["loopback"]["shared"])

    def test_calls(self):
        for key in self.known["calls"]:
            self.compare(lambda p: quantity(p["calls"][key]), 0.02, key=key)

    def test_kernels_and_their_noise_on_each_host(self):
        for name in self.known["kernels"]:
            for host in (0, 1):
                for shape in SHAPES:
                    labels = {"name": name, "host": host, "shape": shape}
                    self.compare(lambda p: kernel_cost(p, name, shape, host), 0.03, **labels)
                    self.compare(
                        lambda p: polynomial(kernel_rule(p, name, shape, host)["deviation"], shape), 0.2, **labels
                    )

    def test_equal_hosts_share_their_rule(self):
        self.assertEqual(len(self.fitted["kernels"]["dtrsm"]), 1)
