"""`--analyse`, on programs whose bottleneck is known. Its promises are held to second emulations."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

from support import BUILD, ROOT, hpl
from support.runs import TestInFolder, emurun

BOTTLENECKS = BUILD / "tests/bottlenecks"
PLATFORM = Path(__file__).with_name("analysis_platform.toml")
NODE = ("--platform", ROOT / "tests/core/round_node.toml", "--kernels", "model", "-ppn", 8)
OVERHEADS = ("--set", "messages.remote.segments=[{from=0, send='3 ms', isend='3 ms', receive='1 ms'}]")
DAHU = ("--platform", "dahu-2020-01", "-ppn", 4)
LATENCY = 1e-3
MB = 10**6


class Analysed(TestInFolder):
    def emulate(self, ranks, *program, options=(), **expectations):
        platform = () if "--platform" in options else ("--platform", PLATFORM)
        command = [*platform, "--compute", "ignore", *options, BOTTLENECKS, *program]
        return emurun(ranks, *command, folder=self.folder, **expectations)

    def seconds(self, ranks, *program, options=()):
        return self.emulate(ranks, *program, options=options).summary["simulated_seconds"]

    def analyse(self, ranks, *program, options=()):
        summary = self.emulate(ranks, *program, options=(*options, "--analyse")).summary
        analysis = summary["analysis"] | {"seconds": summary["simulated_seconds"]}
        self.assertEqual(analysis["seconds"], self.seconds(ranks, *program, options=options))
        self.assert_within(1e-9, sum(analysis["critical_path"].values()), analysis["seconds"])
        self.assert_within(1e-9, sum(site["seconds"] for site in analysis["critical_sites"]), analysis["seconds"])
        return analysis

    def assert_path(self, analysis, share=1e-6, **parts):
        for name, seconds in analysis["critical_path"].items():
            self.assertAlmostEqual(seconds, parts.get(name, 0), delta=share * analysis["seconds"], msg=name)


class Bottlenecks(Analysed):
    def check(self, bottleneck, ranks, *program, options=(), rewritten=None):
        """`rewritten` gives the programs that make the changes for which there is no option."""
        analysis = self.analyse(ranks, *program, options=options)
        self.assertEqual(analysis["bottleneck"], bottleneck)
        gains = [change["gain_seconds"] for change in analysis["changes"]]
        self.assertEqual(gains, sorted(gains, reverse=True)[:3])
        self.assertGreater(gains[0], 0.2 * analysis["seconds"])
        for change in analysis["changes"]:
            changed = program if change["options"] else rewritten[change["name"]]
            gain = analysis["seconds"] - self.seconds(ranks, *changed, options=(*options, *(change["options"] or ())))
            self.assertAlmostEqual(change["gain_seconds"], gain, delta=0.05 * analysis["seconds"], msg=change)
        return analysis

    def test_imbalance(self):
        analysis = self.check("imbalance", 4, "uneven", 10, 0, 0.01, rewritten={"balance": ("even", 10, 0, 0.0175)})
        self.assertEqual(analysis["busiest_rank"], 3)
        self.assert_within(1e-9, analysis["load_balance"], 7 / 16)
        self.assert_within(1e-9, analysis["serialisation_efficiency"], 1)
        self.assert_within(1e-9, analysis["ideal_network_seconds"], 0.4)
        self.assert_within(1e-9, analysis["transfer_efficiency"], 0.4 / analysis["seconds"])
        self.assert_within(1e-9, analysis["parallel_efficiency"], 0.175 / analysis["seconds"])

    def test_imbalance_that_hides_the_network(self):
        self.check("imbalance", 4, "uneven_ring", 200, 8, 0.001, rewritten={"balance": ("ring", 200, 8, 0.00175)})

    def test_serialisation(self):
        rewritten = {"serialisation": ("relay_after_work", 10, 8, 0.02)}
        analysis = self.check("serialisation", 4, "relay", 10, 8, 0.02, rewritten=rewritten)
        self.assert_within(1e-9, analysis["load_balance"], 1)
        self.assert_within(1e-9, analysis["serialisation_efficiency"], 1 / 4)

    def test_latency(self):
        analysis = self.check("latency", 8, "ring", 100, 1000, 1e-4)
        self.assert_path(analysis, computation=0.01, latency=100 * LATENCY, bandwidth=100e-6)
        self.assertEqual(analysis["messages_on_critical_path"], 100)

    def test_bandwidth(self):
        analysis = self.check("bandwidth", 4, "ring", 5, 10 * MB, 0.002)
        self.assert_path(analysis, computation=0.01, latency=5 * LATENCY, bandwidth=0.05)

    def test_contention(self):
        analysis = self.check("network_contention", 9, "incast", 3, 10 * MB, 0.005)
        self.assert_within(1e-3, analysis["critical_path"]["network_contention"], 3 * 7 * 0.01)

    def test_overheads(self):
        analysis = self.check("overheads", 4, "ring", 10, 0, 1e-3, options=OVERHEADS)
        self.assert_path(analysis, computation=0.01, latency=10 * LATENCY, overheads=0.04)
        self.assert_within(1e-9, analysis["ideal_network_seconds"], 0.01)

    def test_memory(self):
        # A step moves 18 MB, as STREAM counts. Each rank could draw 1 GB/s, and the four of a socket share 2 GB/s.
        path = self.check("memory_contention", 8, "stream", 3, 8 * MB, options=NODE)["critical_path"]
        self.assert_within(0.01, path["memory_contention"], 3 * 0.018)

    def test_a_second_change_builds_on_the_first(self):
        self.check("latency", 8, "ring", 10, 8, 1e-4, options=("--set", "network.scale.latency=3"))

    def test_a_program_that_loses_little_is_limited_by_its_work(self):
        self.assertEqual(self.analyse(4, "even", 3, 0, 1)["bottleneck"], "computation")

    def test_a_faster_network_is_not_promised_for_messages_within_a_host(self):
        analysis = self.analyse(8, "incast", 3, MB, options=NODE)
        self.assertEqual(analysis["bottleneck"], "within_hosts")
        self.assertFalse({"latency", "bandwidth", "contention"} & {change["name"] for change in analysis["changes"]})
        self.assertEqual(analysis["tolerances"][0]["added_latency_seconds"], None)

    def test_files_are_not_part_of_the_ideal_network(self):
        analysis = self.analyse(1, "write_file", 2, MB)
        self.assertEqual(analysis["bottleneck"], "other")
        self.assert_within(1e-6, analysis["ideal_network_seconds"], analysis["seconds"])


class Tolerances(Analysed):
    def test_they_slow_a_second_emulation_by_that_much(self):
        programs = [("ring", 20, MB, 0.01), ("hidden", 20, 50_000, 0.003), ("uneven", 20, 0, 0.01)]
        for program in [*programs, ("incast", 5, MB, 0.1), ("uneven_ring", 20, 50_000, 0.002)]:
            analysis = self.analyse(4, *program)
            for tolerance in analysis["tolerances"]:
                stretch = 1 / tolerance["bandwidth_fraction"] - 1 if program[2] else 0
                with self.subTest(program=program, tolerance=tolerance):
                    self.assert_brackets(analysis, program, tolerance, "latency", tolerance["added_latency_seconds"])
                    if stretch:
                        self.assert_brackets(analysis, program, tolerance, "bandwidth", stretch)

    def assert_brackets(self, analysis, program, tolerance, key, amount):
        def slowdown(amount):
            factor = 1 + amount / LATENCY if key == "latency" else 1 / (1 + amount)
            slower = self.seconds(4, *program, options=("--set", f"network.scale.{key}={factor}"))
            return slower / analysis["seconds"] - 1

        self.assertLess(slowdown(0.85 * amount), tolerance["slowdown"], key)
        self.assertGreater(slowdown(1.15 * amount), tolerance["slowdown"], key)

    def test_what_computation_hides_is_free(self):
        one, five = self.analyse(4, "hidden", 20, 0, 0.01)["tolerances"]
        self.assert_within(1e-3, one["added_latency_seconds"], 0.0101 - LATENCY)
        self.assert_within(1e-3, five["added_latency_seconds"], 0.0105 - LATENCY)
        self.assertEqual(one["bandwidth_fraction"], 0)


class WaysToWait(Analysed):
    def test_the_path_follows_each(self):
        for way in ("receive", "test", "waitany", "probe", "iprobe", "ibcast", "put", "thread"):
            with self.subTest(way):
                analysis = self.analyse(2, f"by_{way}", 50, 8, 0.01)
                self.assert_path(analysis, 0.01, computation=1, latency=100 * LATENCY)
                self.assert_within(0.01, analysis["ideal_network_seconds"], 1)
                self.assert_within(0.01, analysis["serialisation_efficiency"], 0.5)

    def test_locks_serialise(self):
        for lock in ("file", "window"):
            with self.subTest(lock):
                analysis = self.analyse(4, f"under_{lock}_lock", 5, 0, 0.1)
                self.assertEqual(analysis["bottleneck"], "serialisation")
                self.assert_within(0.01, analysis["serialisation_efficiency"], 1 / 4)

    def test_a_sleep_is_no_wait(self):
        self.assert_path(self.analyse(4, "sleepy", 10, 0, 0.01), computation=0.1, latency=10 * LATENCY)


class Outputs(Analysed):
    def test_the_costliest_site_is_named_by_its_line(self):
        lines = (ROOT / "tests/observers/bottlenecks.c").read_text().splitlines()
        line = next(number for number, text in enumerate(lines, 1) if "uneven's barrier" in text)
        result = self.emulate(4, "uneven", 10, 0, 0.01, options=["--analyse"])
        site = result.summary["analysis"]["critical_sites"][0]
        self.assertEqual((site["call"], site["function"], site["line"]), ("MPI_Barrier", "uneven", line))
        self.assert_within(1e-9, site["computation"], 0.4)
        self.assertIn(f"MPI_Barrier (uneven, bottlenecks.c:{line})", result.stderr)
        self.assertIn("limited by imbalance (rank 3 computes for 400 ms", result.stderr)

    def test_only_a_run_that_asks_has_it(self):
        result = self.emulate(2, "ring", 1, options=["--trace", "run.json"])
        self.assertNotIn("analysis", result.summary)
        self.assertNotIn("limited by", result.stderr)

    def test_a_trace_has_the_path_within_its_window(self):
        def path(*window):
            self.emulate(2, "by_receive", 2, 0, 0.009, options=["--trace", "run.json", *window])
            return json.loads((self.folder / "run.json").read_text())["emurun"]["critical_path"]

        self.assertEqual(path()[:4], [[0, 0, 0.009], [1, 0.01, 0.019], [0, 0.02, 0.029], [1, 0.03, 0.039]])
        self.assertEqual(path("--trace-window", "0.015:0.025"), [[1, 0.015, 0.019], [0, 0.02, 0.025]])

    def test_a_stopped_run_is_analysed_up_to_there(self):
        analysis = self.analyse(4, "ring", 100, 0, 0.009, options=("--stop-at", 0.105))
        self.assert_path(analysis, computation=0.095, latency=10 * LATENCY)

    def test_a_long_run_takes_no_more_memory_and_loses_nothing(self):
        short, long = (
            self.emulate(4, "relay", steps, 0, 0.001, options=["--analyse"]).summary for steps in (1000, 100_000)
        )
        # An unfolded step for each call would take 100 MB; the share of libraries moves by some 10 MB.
        self.assertLess(long["peak_memory_bytes"], short["peak_memory_bytes"] + 15 * MB)
        self.assert_within(1e-9, long["analysis"]["critical_path"]["computation"], 400)


class Hpl(TestInFolder):
    def test_no_prediction_changes_and_the_path_is_explained(self):
        for broadcast, depth in itertools.product((1, 5), (0, 1)):
            with self.subTest(broadcast=broadcast, depth=depth):
                problem = hpl.Input(sizes=(8000,), blocks=(128,), grids=((4, 4),))
                problem = replace(problem, broadcasts=(broadcast,), depths=(depth,))
                plain, analysed = (
                    hpl.emulate(hpl.xhpl(), problem, *DAHU, *flag, folder=self.folder).summary
                    for flag in ((), ("--analyse",))
                )
                for key in ("simulated_seconds", "message_digest", "events", "switches"):
                    self.assertEqual(analysed[key], plain[key], key)
                path = analysed["analysis"]["critical_path"]
                self.assert_within(1e-9, sum(path.values()), plain["simulated_seconds"])
                self.assertLess(path["other"], 1e-3 * plain["simulated_seconds"])
