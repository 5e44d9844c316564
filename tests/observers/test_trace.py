"""--trace. On trace_platform.toml, a message of n bytes that is alone takes 2 + n / 1000 seconds."""

import json
import os
import subprocess
from pathlib import Path

from support import BUILD
from support.runs import EMURUN, TestInFolder, emurun, run

HERE = Path(__file__).parent
SCENES = BUILD / "tests/scenes"
MODELLED = ["--platform", HERE / "trace_platform.toml", "--compute", "ignore", "--kernels", "model"]
PARTS = ("compute", "kernel", "transfer", "waiting")


class TraceTest(TestInFolder):
    def trace(self, ranks, scene, *options, program=SCENES, base=MODELLED, **expectations):
        command = [*base, *options, "--trace", "t.json", program, *scene.split()]
        self.summary = emurun(ranks, *command, folder=self.folder, **expectations).summary
        whole = json.loads((self.folder / "t.json").read_text())
        self.events, self.totals = whole["traceEvents"], whole["emurun"]

    def states(self, rank):
        """Those that take time."""
        found = [e for e in self.events if e["ph"] == "X" and e["tid"] == rank and e["dur"] > 0]
        return [(e["cat"], e["name"], e["ts"] / 1e6, (e["ts"] + e["dur"]) / 1e6) for e in found]

    def messages(self):
        ends = {e["id"]: e for e in self.events if e["ph"] == "f"}
        pairs = [(e, ends[e["id"]]) for e in self.events if e["ph"] == "s"]
        return [(s["tid"], f["tid"], s["args"]["bytes"], s["ts"] / 1e6, f["ts"] / 1e6) for s, f in pairs]

    def assert_split(self, rank, delta=1e-9, **expected):
        for part in PARTS:
            self.assertAlmostEqual(self.totals["time"][part][rank], expected.get(part, 0), delta=delta, msg=part)


class Timeline(TraceTest):
    def test_a_late_sender_shows_as_waiting(self):
        self.trace(2, "late")
        self.assertEqual(self.states(0), [("compute", "compute", 0, 10), ("mpi", "MPI_Send", 10, 15)])
        self.assertEqual(self.states(1), [("mpi", "MPI_Recv", 0, 15)])
        self.assertEqual(self.messages(), [(0, 1, 3000, 10, 15)])
        self.assert_split(0, compute=10, transfer=5)
        self.assert_split(1, waiting=10, transfer=5)
        self.assertEqual(self.totals["matrix"], {"ranks_per_cell": 1, "cells": [[0, 1, 1, 3000]]})
        self.assertEqual(self.totals["contention"]["delayed_messages"], 0)

    def test_each_event_has_a_line_and_the_totals_come_last(self):
        self.trace(2, "late")
        first, *events, closing, last = (self.folder / "t.json").read_text().splitlines()
        self.assertEqual((first, closing), ('{"traceEvents":[', "],"))
        self.assertEqual([json.loads(line.rstrip(",")) for line in events], self.events)
        expected = {"format": 1, "command": [str(SCENES), "late"], "outcome": "finished", "simulated_seconds": 15}
        expected |= {"ranks": 2, "window": [0, None], "hosts": {"0": "node-0", "1": "node-1"}, "host_of_rank": [0, 1]}
        totals = json.loads("{" + last)["emurun"]
        self.assertEqual({key: totals[key] for key in expected}, expected)
        names = [e["args"]["name"] for e in self.events if e["ph"] == "M"]
        self.assertEqual(names, ["node-0", "node-1", "rank 0", "rank 1"])

    def test_overheads_are_transfer(self):
        self.trace(2, "put", "--set", "messages.remote.segments=[{from=0,isend='0.5 s'}]")
        with_overhead = self.totals["time"]["transfer"][0]
        self.assertIn(0.5, [end - begin for _, name, begin, end in self.states(0) if name == "MPI_Put"])
        self.assertGreaterEqual(with_overhead, 0.5 + 7)

    def test_polling_is_split_as_blocking_is_and_shows_as_one_state(self):
        self.trace(2, "polled")
        self.assert_split(1, delta=1e-6, waiting=10, transfer=5)
        self.assertEqual([state[1] for state in self.states(1)], ["MPI_Test"])

    def test_polls_between_work_are_split_by_when_they_were_made(self):
        # 10,000 tests of 100 ns come before the message leaves, and 5,000 while it travels.
        self.trace(2, "polled_with_work", "--set", "calls.progress='background'")
        self.assert_within(0.01, self.totals["time"]["waiting"][1], 1e-3)
        self.assert_within(0.01, self.totals["time"]["transfer"][1], 5e-4)

    def test_a_message_counts_only_in_the_call_that_waits_for_it(self):
        self.trace(3, "awaited_together")
        self.assert_split(0, transfer=5 + 3, waiting=5)
        self.trace(3, "awaited_apart")
        self.assert_split(0, transfer=3, waiting=10)

    def test_kernels_have_their_names_and_sleep_is_waiting(self):
        self.trace(1, "kernels")
        expected = [("compute", "compute", 0, 1), ("kernel", "dgemm", 1, 5), ("kernel", "dgemm", 7, 11)]
        self.assertEqual(self.states(0), expected)
        self.assert_split(0, compute=1, kernel=8, waiting=2)

    def test_kernels_that_run_or_are_sampled_have_their_names(self):
        for mode in ("run", "sample"):
            self.trace(1, "kernels", "--kernels", mode, base=[])
            self.assertEqual([name for kind, name, *_ in self.states(0) if kind == "kernel"], ["dgemm"] * 2, mode)

    def test_queueing_for_a_core_is_waiting(self):
        self.trace(2, "ahead 3", "--ranks-per-core", "2", "--set", "calls.context_switch=0")
        self.assert_split(1, compute=3, waiting=3)
        self.assertEqual(self.states(1)[0], ("compute", "compute", 3, 4))

    def test_one_sided_messages_are_there(self):
        self.trace(2, "put")
        self.assertEqual(
            [(a, b, round(end - begin, 9)) for a, b, size, begin, end in self.messages() if size == 5000], [(0, 1, 7)]
        )

    def test_limits_cut_the_timeline_and_leave_the_totals(self):
        self.trace(2, "late")
        whole = self.totals
        self.trace(2, "late", "--trace-window", "8:12")
        self.assertEqual(self.states(0), [("compute", "compute", 8, 10), ("mpi", "MPI_Send", 10, 12)])
        self.assertEqual(self.messages(), [])
        self.assertEqual(self.totals, whole | {"window": [8, 12], "critical_path": [[0, 8, 10]]})
        self.trace(2, "late", "--trace-ranks", "1-9")
        self.assertEqual({e["pid"] for e in self.events}, {1})
        self.assertEqual(self.totals, whole)

    def test_a_state_that_the_window_cuts_keeps_its_true_extent(self):
        self.trace(2, "late", "--trace-window", "8:20")
        extents = {e["name"]: e.get("args") for e in self.events if e["ph"] == "X" and e["dur"] > 0}
        compute, receive = ({"whole_ts": 0, "whole_dur": length} for length in (10e6, 15e6))
        self.assertEqual(extents, {"compute": compute, "MPI_Recv": receive, "MPI_Send": None})

    def test_a_message_that_leaves_the_timeline_is_an_instant_within_it(self):
        whole = {"id": 1, "sender": 0, "receiver": 1, "bytes": 3000, "whole_ts": 10e6, "whole_dur": 5e6}
        cases = [("ranks=0", 0, 10e6), ("ranks=1", 1, 15e6), ("window=8:12", 0, 10e6), ("window=12:20", 1, 15e6)]
        for limit, rank, time in cases:
            self.trace(2, "late", *f"--trace-{limit}".split("="))
            instants = [(e["tid"], e["ts"], e["args"]) for e in self.events if e["ph"] == "i"]
            self.assertEqual((instants, self.messages()), ([(rank, time, whole)], []), limit)


class Totals(TraceTest):
    def test_two_flows_on_one_link_delay_each_other(self):
        # Each carrier has hooks of its own. Both flows take 2 + 6 seconds, and would take 2 + 3.
        for carrier in ([], ["--set", "hosts.slots=2", "--ppn", "1"], ["--batch-sharing", "0.001"]):
            with self.subTest(carrier):
                self.trace(3, "two_flows", *carrier)
                expected = {"messages": 2, "delayed_messages": 2, "delay_seconds": 6, "transfer_seconds": 16}
                for key, value in expected.items():
                    self.assert_within(0.003, self.totals["contention"][key], value, key)
                busiest, *others = self.totals["links"]
                self.assertEqual((busiest["name"], busiest["bytes"]), ("node-0 cable, in", 6000))
                self.assert_within(0.003, busiest["utilisation"], 6 / 8)
                self.assert_within(0.003, busiest["delay_seconds"], 6)
                expected = [("node-1 cable, out", 0), ("node-2 cable, out", 0)]
                self.assertEqual([(link["name"], link["delay_seconds"]) for link in others], expected)

    def test_a_link_that_delays_is_listed_beside_busier_ones(self):
        self.trace(3 + 2 * 30, "brief_jam")
        *busiest, jammed = self.totals["links"]
        self.assertEqual([link["bytes"] for link in busiest], [9000] * 50)
        self.assertEqual((jammed["name"], jammed["delay_seconds"]), ("node-0 cable, in", 6))

    def test_a_slow_message_is_not_a_delayed_one(self):
        self.trace(2, "late", "--set", "messages.remote.segments=[{from=0,flow_bandwidth='500 B/s'}]")
        expected = {"messages": 1, "delayed_messages": 0, "delay_seconds": 0, "transfer_seconds": 8}
        self.assertEqual(self.totals["contention"], expected)

    def test_links_are_named_after_their_place(self):
        shapes = {
            "fat-tree": ("fat_tree={children=[2,2],parents=[1,1]}", "level 2 cable 0 above node-0 to node-1, up"),
            "torus": ("torus={dimensions=[4]}", "cable from router 1 in dimension 0, forth"),
            "cabinets": ("cabinets=[{children=[2,2]}]", "uplink of cabinet 1 of level 1, down"),
            "dragonfly": (
                "dragonfly={groups=2,mesh=[1,1],hosts_per_router=2}",
                "global cable 0: group 0 to 1, back",
            ),
        }
        for topology, (shape, name) in shapes.items():
            with self.subTest(topology):
                self.trace(4, "ring", "--set", f"network.topology={topology}", "--set", f"network.{shape}")
                self.assertIn(name, [link["name"] for link in self.totals["links"]])

    def test_many_ranks_share_the_cells_of_the_matrix(self):
        self.trace(300, "ring 1")
        matrix = self.totals["matrix"]
        expected = [[row, column, 1, 8] for row in range(150) for column in sorted({row, (row + 1) % 150})]
        self.assertEqual(matrix, {"ranks_per_cell": 2, "cells": expected})
        self.assertEqual(len(self.totals["links"]), 50)

    def test_call_sites_have_their_source_lines(self):
        lines = (HERE / "scenes.c").read_text().splitlines()
        line = next(number for number, text in enumerate(lines, 1) if "MPI_Recv(" in text)
        for privatization in ("mmap", "dlopen"):
            self.trace(2, "late", "--privatize", privatization)
            site = self.totals["call_sites"][0]
            self.assertEqual((Path(site["file"]).name, site["line"]), ("scenes.c", line))
            expected = {"call": "MPI_Recv", "function": "receive_from", "object": "scenes", "calls": 1, "seconds": 15}
            self.assertEqual({key: site[key] for key in expected}, expected)

    def test_a_call_site_in_fortran_is_the_programs_own(self):
        self.trace(2, "", program=BUILD / "tests/barrier-fortran")
        site = self.totals["call_sites"][0]
        expected = {"call": "MPI_Barrier", "object": "barrier-fortran", "file": None, "line": None, "calls": 2}
        self.assertEqual({key: site[key] for key in expected}, expected)


class Predictions(TraceTest):
    def test_a_trace_changes_nothing_and_its_parts_add_up(self):
        cases = [(2, "polled"), (2, "timed_polls"), (2, "put"), (7, "mixed"), (8, "mixed", "--ppn", "2")]
        cases += [(8, "mixed", "--ranks-per-core", "2"), (2, "timed_tests")]
        for ranks, scene, *options in cases:
            with self.subTest(scene, options=options):
                plain = emurun(ranks, *MODELLED, *options, SCENES, scene, folder=self.folder).summary
                self.trace(ranks, scene, *options)
                for key in ("simulated_seconds", "messages", "message_digest"):
                    self.assertEqual(self.summary[key], plain[key], key)
                self.assertEqual(len(self.messages()), plain["messages"])
                self.assertEqual(sum(cell[3] for cell in self.totals["matrix"]["cells"]), plain["bytes"])
                for parts in zip(*self.totals["time"].values(), strict=True):
                    self.assert_within(1e-7, sum(parts), plain["simulated_seconds"])

    def test_a_loop_that_watches_the_clock_still_dozes(self):
        # Dozing for 1/1024 of the wait so far, a rank polls some 20,000 times. Else it takes 20 million.
        for scene in ("timed_polls", "timed_tests"):
            self.trace(2, scene)
            self.assertLess(max(site["calls"] for site in self.totals["call_sites"]), 100_000, scene)

    def test_no_rank_pays_for_the_tracer(self):
        # Nearly all the host's time goes to tracing calls between which the program does nothing.
        self.trace(1, "questions 2000000", "--trace-window", "100:", "--compute", "measure", base=[])
        self.assertLess(self.summary["simulated_seconds"], self.summary["cpu_seconds"] / 4)


class Endings(TraceTest):
    def test_a_stopped_run_is_cut_at_that_time(self):
        self.trace(2, "late", "--stop-at", "4")
        self.assertEqual(
            (self.states(0), self.states(1)), ([("compute", "compute", 0, 4)], [("mpi", "MPI_Recv", 0, 4)])
        )
        self.trace(2, "late", "--stop-at", "12")
        self.assertEqual(self.totals["outcome"], "stopped")
        self.assert_split(1, waiting=10, transfer=2)

    def test_a_deadlock_and_an_abort_show_who_waited(self):
        for scene, status, waiter in (("deadlock", 1, 0), ("aborted", 7, 1)):
            self.trace(2, scene, status=status)
            self.assertEqual(self.totals["outcome"], scene)
            self.assertEqual(self.states(waiter), [("mpi", "MPI_Recv", 0, 3)])
            self.assert_split(waiter, waiting=3)

    def test_an_unknown_extension_is_refused_before_the_run(self):
        result = run([EMURUN, "-np", 2, "--trace", "t.txt", SCENES, "late"], self.folder, status=2)
        self.assertRegex(result.stderr, r"^emurun: --trace: .*t\.txt.*\.json.*\.paje.*\n$")
        self.assertEqual(os.listdir(self.folder), [])

    def test_a_full_disk_leaves_the_earlier_file(self):
        # Events take 32 bytes in the spool, which is first written after 131,072 of them, and over 80 in JSON.
        for rounds in (200_000, 20_000):
            (self.folder / "t.json").write_text("earlier")
            limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 1024; exec "$@"', "-", EMURUN, "-np", 1, *MODELLED]
            result = run([*limited, "--trace", "t.json", SCENES, "questions", rounds], self.folder, status=2)
            self.assertIn("t.json: File too large", result.stderr)
            self.assertEqual({path.name: path.read_text() for path in self.folder.iterdir()}, {"t.json": "earlier"})


class Paje(TraceTest):
    def dump(self, ranks, scene, *options, name="t.paje"):
        emurun(ranks, *MODELLED, *options, "--trace", name, SCENES, *scene.split(), folder=self.folder)
        text = subprocess.run(["pj_dump", self.folder / name], capture_output=True, check=True).stdout
        return [line.split(", ") for line in text.decode(errors="surrogateescape").splitlines()]

    def test_pj_dump_reads_the_same_timeline(self):
        rows = self.dump(5, "mixed", name="t.trace")
        self.trace(5, "mixed")
        for rank in range(5):
            found = [r for r in rows if r[:2] == ["State", f"rank {rank}"] and float(r[5]) > 1e-3]
            expected = [(name, round(a, 3), round(b, 3)) for _, name, a, b in self.states(rank) if b - a > 1e-3]
            self.assertEqual([(r[7], round(float(r[3]), 3), round(float(r[4]), 3)) for r in found], expected)
        self.assertEqual({float(row[6]) for row in rows if row[0] == "State"}, {0})
        links = sorted((row[7], row[8], int(row[6])) for row in rows if row[0] == "Link")
        self.assertEqual(links, sorted((f"rank {a}", f"rank {b}", size) for a, b, size, *_ in self.messages()))

    def test_ranks_far_ahead_are_put_in_order(self):
        rows = self.dump(2, "ahead 40000")  # more than one batch of the spool
        for rank in ("rank 0", "rank 1"):
            starts = [float(row[3]) for row in rows if row[:2] == ["State", rank] and row[7] == "compute"]
            self.assertEqual(starts, list(range(40000)))
        lines = (self.folder / "t.paje").read_text().splitlines()
        times = [float(line.split()[1]) for line in lines if line[0] in "456789"]
        self.assertEqual(times, sorted(times))

    def test_limits_cut_the_states_and_leave_out_partial_messages(self):
        for limit, extent in ((["--trace-window", "8:12"], (8, 12)), (["--trace-ranks", "1"], (0, 15))):
            rows = self.dump(2, "late", *limit)
            self.assertEqual([(float(row[3]), float(row[4])) for row in rows if row[-1] == "MPI_Recv"], [extent])
            self.assertEqual([row for row in rows if row[0] == "Link"], [])

    def test_awkward_names_survive_both_formats(self):
        prefix = 'a "b" #c\\ \udcff-'
        rows = self.dump(2, "late", "--set", f"hosts.prefix={prefix}")
        self.assertIn("a 'b' #c\\ \udcff-1", [row[6] for row in rows if row[0] == "Container"])
        self.trace(2, "late 1 \udcff", "--set", f"hosts.prefix={prefix}")
        self.assertEqual(self.totals["hosts"]["1"], 'a "b" #c\\ \ufffd-1')
        self.assertEqual(self.totals["command"][-1], "\ufffd")
