"""`--network packet` and lossy platforms, as a user meets them."""

import json

from support import BUILD
from support.runs import TestInFolder, emurun

CONGESTION = BUILD / "tests/congestion"
PACKETS = ("--network", "packet")
ETHERNET = """format = 1
[network]
bandwidth = "1 Gbit/s"
latency = "25 us"
packets = { size = 1448, buffer = "64 KiB", retransmission_timeout = "200 ms" }
[messages.remote]
asynchronous_below = "64 KiB"
"""


class Runs(TestInFolder):
    def incast(self, size, *options, **expectations):
        (self.folder / "ethernet.toml").write_text(ETHERNET)
        command = ["--platform", "ethernet.toml", "--compute", "ignore", *options, CONGESTION, "incast", size]
        return emurun(33, *command, folder=self.folder, **expectations)

    def test_an_incast_that_fits_the_buffer_takes_the_time_of_its_bytes(self):
        for options in ((), PACKETS):
            result = self.incast(1000, *options)
            self.assert_within(1e-3, float(result.stdout), 50e-6 + 32 * 1000 / 125e6)
            self.assertNotIn("is_lower_bound", result.summary)
            self.assertNotIn("at least", result.stderr)

    def test_packets_predict_the_collapse(self):
        result = self.incast(10_000, *PACKETS)
        self.assertGreater(float(result.stdout), 0.2)
        self.assertGreater(result.summary["packets"]["timeouts"], 0)
        self.assertNotIn("is_lower_bound", result.summary)

    def test_flows_give_no_bare_number_for_it(self):
        result = self.incast(10_000)
        self.assertTrue(result.summary["is_lower_bound"])
        self.assertIn("finished after at least", result.stderr)
        self.assertRegex("\n".join(result.summary["warnings"]), "lower bound.*node-0 cable, in.*--network packet")

    def test_the_all_to_all_that_collapsed_on_graphene_is_a_lower_bound(self):
        command = ["--platform", "graphene", "--compute", "ignore", CONGESTION, "alltoall", 100 * 1024]
        self.assertTrue(emurun(128, *command, folder=self.folder).summary["is_lower_bound"])

    def test_a_trace_and_an_analysis_follow_packets(self):
        lossless = (*PACKETS, "--set", "network.packets.retransmission_timeout=0 s")
        plain = self.incast(100_000, *lossless).summary
        watched = self.incast(100_000, *lossless, "--analyse", "--trace", "run.json").summary
        self.assertEqual(watched["simulated_seconds"], plain["simulated_seconds"])
        self.assert_within(0.01, watched["analysis"]["critical_path"]["network_contention"], 31 * 100_000 / 125e6)
        busiest = json.loads((self.folder / "run.json").read_text())["emurun"]["links"][0]
        self.assertEqual(busiest["name"], "node-0 cable, in")

    def test_a_run_stops_in_the_middle_of_its_packets(self):
        summary = self.incast(10**7, *PACKETS, "--stop-at", "10ms").summary
        self.assertEqual((summary["outcome"], summary["simulated_seconds"]), ("stopped", 0.01))

    def test_a_buffer_must_hold_a_packet(self):
        refused = self.incast(1, "--set", "network.packets.buffer=1 kB", status=2)
        self.assertIn("a buffer of 1000 bytes cannot hold a packet of 1448", refused.stderr)
