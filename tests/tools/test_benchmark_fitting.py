"""emufit on the output of benchmarks, whose times are those of a machine of round figures."""

import math
import tomllib

from printed_benchmarks import PINGPONG, hpcc, imb, imb_table, osu, stream

from support import BUILD, ROOT
from support.runs import EMURUN, TestInFolder, emurun, run

EMUFIT, EMUBENCH = ROOT / "scripts/emufit", BUILD / "calib/emubench"
SIZES = [2**power for power in range(23)]
RATE = 5000  # bytes in a microsecond


def one_way(size):
    """In microseconds, with a handshake from 32 KiB."""
    return 2 + size / RATE + 5 * (size >= 32768)


def gathering(ranks, size):
    """A library that takes Bruck's algorithm below 1 KiB, and then the ring. A rank first copies its own block."""
    steps = [size * 2**step for step in range(int(math.log2(ranks)))] if size < 1024 else [size] * (ranks - 1)
    return size / 10_000 + sum(map(one_way, steps))


def allgather(ranks, slowdown=1.0):
    return osu("MPI Allgather Latency", [(size, slowdown * gathering(ranks, size)) for size in SIZES[:21]])


LATENCY = osu("MPI Latency", [(size, one_way(size)) for size in SIZES], ["Latency (us)"])
BANDWIDTH = osu("MPI Bandwidth", [(size, size / max(0.25, size / RATE)) for size in SIZES], ["Bandwidth (MB/s)"])
WITHIN_HOST = imb(imb_table("PingPong", 2, [(size, 1000, 0.5 + size / 8000, 1.0) for size in SIZES], PINGPONG))


class Fitting(TestInFolder):
    def fit(self, *words, status=0, **texts):
        for name, text in texts.items():
            (self.folder / name).write_text(text)
        return run([EMUFIT, *words, "--emurun", EMURUN, "-o", "site.toml"], self.folder, status=status)

    @property
    def platform(self):
        return tomllib.loads((self.folder / "site.toml").read_text())

    def microseconds(self, ranks, each, pattern, size):
        command = ["--platform", "site.toml", "-ppn", each, "--compute", "ignore", EMUBENCH, pattern, size]
        return float(emurun(ranks, *command, folder=self.folder).stdout.split()[0]) * 1e6

    def test_messages_take_their_times_between_the_sizes_that_were_timed_too(self):
        result = self.fit("lat", "bw", "--nodes", 1, "local", lat=LATENCY, bw=BANDWIDTH, local=WITHIN_HOST)
        self.assertTrue(self.platform["calibrated"], result)
        self.assertEqual(self.platform["messages"]["remote"]["detached_below"], 24576)
        for size in (8, 700, 10_000, 50_000, 3_000_000, 100_000_000):
            self.assert_within(0.05, self.microseconds(2, 1, "pingpong", size), one_way(size), size)
            self.assert_within(0.1, self.microseconds(2, 2, "pingpong", size), 0.5 + size / 8000, size)
        self.assert_within(0.1, self.microseconds(2, 1, "uniband", 8), 0.25)

    def test_the_algorithms_are_read_from_the_smaller_job_and_the_larger_gives_the_error(self):
        jobs = ("--nodes", 16, "--ppn", 1, "small", "--nodes", 64, "--ppn", 1, "large")
        result = self.fit("lat", *jobs, lat=LATENCY, small=allgather(16), large=allgather(64, slowdown=1.25))
        for size in (16, 256, 4096, 2**20):
            self.assert_within(0.1, self.microseconds(32, 1, "allgather", size), gathering(32, size), size)
        [error] = self.platform["errors"]
        self.assertEqual((error["runs"], error["ranks"], error["ranks_per_host"]), (21, [64, 64], [1, 1]))
        self.assertAlmostEqual(error["median"], 1 - 1 / 1.25, delta=0.03)
        self.assertIn("Error on 21 timings of larger jobs", result.stdout)
        self.assertTrue((self.folder / "site-errors.png").read_bytes().startswith(b"\x89PNG"))

    def test_a_platform_that_misses_its_judges_is_not_calibrated(self):
        jobs = ("--ppn", 1, "--nodes", 4, "small", "--nodes", 8, "--ppn", 1, "large")
        result = self.fit("lat", *jobs, "--no-plots", lat=LATENCY, small=allgather(4), large=allgather(8, slowdown=2))
        self.assertFalse(self.platform["calibrated"])
        self.assertRegex(result.stderr, r"not calibrated: the collectives of the larger jobs are missed by [45]\d%")

    def test_named_rules_are_not_inferred(self):
        self.fit("lat", "--nodes", 4, "--ppn", 1, "small", "--rules", "openmpi", lat=LATENCY, small=allgather(4))
        self.assertEqual(self.platform["collectives"]["rules"], "openmpi")
        self.assertFalse((self.folder / "site-rules.toml").exists())

    def test_hpc_challenge_gives_the_node_and_both_links(self):
        self.fit("--nodes", 2, "hpccoutf.txt", **{"hpccoutf.txt": hpcc()})
        hosts = self.platform["hosts"]
        self.assertEqual((hosts["slots"], hosts["memory_bandwidth"], hosts["boost"]), (4, "20 GB/s", 1.33))
        self.assertEqual(self.platform["kernels"]["dgemm"], [{"per_mnk": "66.667 ps"}])
        for each, size, expected in ((1, 8, 2), (1, 2_000_000, 500), (2, 8, 0.25)):
            self.assert_within(0.03, self.microseconds(2, each, "pingpong", size), expected)

    def test_what_is_unknown_is_said_and_written(self):
        result = self.fit("lat", lat=LATENCY)
        for unknown in ("Run osu_bw on two nodes", "Run STREAM", "The error is unknown"):
            self.assertIn(unknown, result.stdout)
            self.assertIn(unknown, (self.folder / "site.toml").read_text())
        self.assertNotIn("latency between hosts is assumed", result.stdout)

    def test_stream_alone_makes_an_uncalibrated_platform(self):
        result = self.fit("--ppn", 8, "triad", triad=stream(80_000.0, threads=8))
        self.assertIn("not calibrated: no messages were timed", result.stderr)
        self.assertEqual((self.platform["hosts"]["slots"], self.platform["hosts"]["memory_bandwidth"]), (8, "80 GB/s"))
        self.assertGreater(self.microseconds(2, 1, "pingpong", 8), 0)

    def test_mistakes_write_nothing(self):
        (self.folder / "measurements").mkdir()
        for words, complaint in [
            (("small",), "--nodes"),
            (("small", "--nodes", 4), "describe the files that follow them"),
            (("--nodes", "small"), "--nodes must be a positive whole number"),
            (("lat", "measurements"), "not both at once"),
            (("lat", "--rules", "opnmpi"), 'Did you mean "openmpi"'),
        ]:
            self.assertIn(complaint, self.fit(*words, status=2, lat=LATENCY, small=allgather(4)).stderr)
            self.assertFalse((self.folder / "site.toml").exists())
