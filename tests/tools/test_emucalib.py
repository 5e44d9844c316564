"""emucalib times what it says it times, on a machine whose costs are known, and behaves well under the real MPICH."""

import csv
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from support import BUILD, ROOT
from support.runs import TestInFolder, emurun, mpiexec, run

EMUCALIB = BUILD / "calib/emucalib"
KNOWN_MACHINE = ["--platform", Path(__file__).with_name("known_machine.toml"), "--kernels=model", "--compute=ignore"]
SMALL = ["--max-size", "1MiB", "--matrix", "16MiB"]
OPERATIONS = {"send", "isend", "recv", "late_send", "pingpong", "exchange", "iprobe", "test", "wtime"}
# The machine has rules for two. The others cost their share of dgemm's flops, and those of levels 1 and 2 are free.
SHARES = {"dgemm": 1, "dsymm": 1, "dsyr2k": 1, "dsyrk": 0.5, "dtrmm": 0.5}
LEVEL_3 = {*SHARES, "dtrsm"}
CLOCK = 10e-9


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def emulate(folder, *options, ranks=4, placement=(), out="out", **expectations):
    command = [*KNOWN_MACHINE, *placement, EMUCALIB, "--out", out, *SMALL, *options]
    return emurun(ranks, *command, folder=folder, **expectations)


def operations(folder):
    found = {}
    for row in rows(folder / "messages.csv"):
        found.setdefault(row["link"], set()).add(row["op"])
    return found


class KnownMachine(TestInFolder):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        emulate(folder, "--samples", 200, "--budget", "1min")
        cls.out = folder / "out"
        cls.messages = rows(cls.out / "messages.csv")

    def check(self, link, operation, expected, least_size=0):
        samples = [row for row in self.messages if (row["link"], row["op"]) == (link, operation)]
        samples = [row for row in samples if int(row["size_bytes"]) >= least_size]
        self.assertGreaterEqual(len(samples), 5)
        for row in samples:
            self.assert_within(0.03, float(row["duration_s"]), expected(int(row["size_bytes"])), row)

    def test_sends_find_the_receiver_ready(self):
        self.check("remote", "isend", lambda size: 1e-6 + CLOCK)
        self.check("remote", "send", lambda size: 2e-6 + CLOCK if size < 20000 else 10e-6 + size / 1e9)

    def test_receives_come_after_the_send(self):
        self.check("remote", "recv", lambda size: (size >= 1000) * (10e-6 + size / 1e9) + (size < 20000) * 3e-6)

    def test_a_ping_pong_is_a_round_trip(self):
        self.check("remote", "pingpong", lambda size: 2 * (10e-6 + size / 1e9 + (size < 20000) * 5e-6))
        self.check("local", "pingpong", lambda size: 2 * (1e-6 + size / 4e9))

    def test_only_a_send_that_waits_outlasts_the_delay(self):
        samples = [row for row in self.messages if row["op"] == "late_send"]
        verdicts = {
            (int(row["size_bytes"]) >= 20000, float(row["duration_s"]) > float(row["delay_s"])) for row in samples
        }
        self.assertEqual(verdicts, {(False, False), (True, True)})

    def test_concurrent_transfers_meet_the_limiter_and_the_cable(self):
        self.check("remote", "exchange", lambda size: 11e-6 + 2 * size / 1.25e9, least_size=200_000)
        self.check("remote", "streams", lambda size: 10e-6 + 2 * size / 1e9, least_size=200_000)

    def test_polls_are_timed_per_call(self):
        for operation, cost in {"iprobe": 200e-9, "test": 300e-9, "wtime": CLOCK}.items():
            self.check("remote", operation, lambda size, cost=cost: cost)

    def test_sizes_cover_every_order_of_magnitude_in_no_order(self):
        sizes = [int(row["size_bytes"]) for row in self.messages if (row["link"], row["op"]) == ("remote", "pingpong")]
        self.assertEqual(len(sizes), 200)
        digits = Counter(len(str(size)) for size in sizes)
        self.assertTrue(all(15 <= digits[count] <= 55 for count in range(1, 7)), digits)
        self.assertTrue(70 < sum(a < b for a, b in zip(sizes, sizes[1:], strict=False)) < 130)

    def test_kernels_are_recorded_with_their_dimensions_and_node(self):
        self.assertEqual([row["node"] for row in rows(self.out / "ranks.csv")], ["0", "0", "1", "1"])
        for rank in range(4):
            calls = rows(self.out / f"kernels-{rank}.csv")
            self.assertEqual({row["kernel"] for row in calls}, LEVEL_3)
            for row in calls:
                self.assertEqual(int(row["node"]), rank // 2)
                cost = 30e-12 if row["kernel"] == "dtrsm" else SHARES[row["kernel"]] * (40e-12 if rank >= 2 else 20e-12)
                expected = cost * int(row["m"]) * int(row["n"]) * int(row["k"]) + CLOCK
                self.assert_within(0.001, float(row["duration_s"]), expected, row)


class Emulated(TestInFolder):
    def test_it_uses_its_budget_and_keeps_it(self):
        result = emulate(self.folder, "--budget", "200ms", "--busy")
        self.assertTrue(0.17 < result.summary["simulated_seconds"] <= 0.2, result)
        self.assertIn("round 10 of 10", result.stderr)

    def test_a_slow_link_gets_smaller_messages_rather_than_more_time(self):
        result = emulate(self.folder, "--budget=2", "--samples=100", placement=["--set", "network.bandwidth=1MB/s"])
        self.assertLessEqual(result.summary["simulated_seconds"], 2)
        self.assertIn("the budget allows remote messages of up to", result.stderr)

    def test_a_job_cut_short_has_some_of_everything(self):
        result = emulate(self.folder, "--budget", 1, placement=["--stop-at", 0.15])
        self.assertEqual(result.summary["outcome"], "stopped")
        self.assertEqual(operations(self.folder / "out"), {"remote": OPERATIONS | {"streams"}, "local": OPERATIONS})
        self.assertEqual({row["kernel"] for row in rows(self.folder / "out/kernels-3.csv")}, LEVEL_3)

    def test_it_measures_the_links_that_the_placement_has(self):
        (self.folder / "uneven").write_text("node-0:1\nnode-1:2\n")
        (self.folder / "cyclic").write_text("node-0\nnode-1\nnode-2\n")
        streams = OPERATIONS | {"streams"}
        cases = [
            (2, ["-ppn", 1], {"remote": OPERATIONS}),
            (4, ["-ppn", 4], {"local": streams}),
            (3, ["--hostfile", "uneven"], {"remote": OPERATIONS, "local": OPERATIONS}),
            (6, ["--hostfile", "cyclic"], {"remote": streams, "local": OPERATIONS}),
        ]
        for number, (ranks, placement, expected) in enumerate(cases):
            with self.subTest(placement):
                out = self.folder / f"new/{number}"
                emulate(self.folder, "--only=messages", "--samples=10", ranks=ranks, placement=placement, out=out)
                self.assertEqual(operations(out), expected)
                self.assertEqual(list(out.glob("kernels*")), [])

    def test_earlier_measurements_are_left_alone(self):
        (self.folder / "out").mkdir()
        (self.folder / "out/kernels-7.csv").write_text("precious")
        self.assertIn("out already holds measurements (kernels-7.csv)", emulate(self.folder, status=2).stderr)
        self.assertEqual([path.read_text() for path in (self.folder / "out").iterdir()], ["precious"])

    def test_a_mistake_gets_one_message(self):
        (self.folder / "file").touch()
        for ranks, options, message in [
            (4, ["--budget", "soon"], '--budget takes a time from 0.1s to 100h, such as 90s or 10min, not "soon"'),
            (4, ["--budget", "nan"], "--budget takes"),
            (4, ["--samples"], "--samples takes a whole number"),
            (4, ["--max-size=2GiB"], "--max-size takes a size from 1KiB to 1GiB"),
            (4, ["--only", "both"], "--only takes messages or kernels"),
            (4, ["--fast"], 'unknown option "--fast"'),
            (4, ["--out", "file/below"], "cannot use file/below as a folder: Not a directory"),
            (1, [], "messages need two ranks"),
            (2, ["--busy"], "--busy needs ranks besides"),
        ]:
            with self.subTest(options):
                self.assertEqual(emulate(self.folder, *options, ranks=ranks, status=2).stderr.count(message), 1)
                self.assertFalse((self.folder / "out").exists())


class Real(TestInFolder):
    def test_it_builds_alone_and_measures_this_machine(self):
        alone = shutil.copytree(ROOT / "calib", self.folder / "alone")
        run(["make", "--always-make", "MPICC=mpicc.mpich", "CFLAGS=-O0"], alone)
        mpiexec(2, alone / "emucalib", "--out", "out", "--samples", 10, *SMALL, folder=self.folder)

        out = self.folder / "out"
        self.assertEqual(operations(out), {"local": OPERATIONS})
        facts = {row["key"]: row["value"] for row in rows(out / "run.csv")}
        self.assertEqual((facts["format"], facts["ranks"], facts["nodes"]), ("1", "2", "1"))
        self.assertTrue(float(facts["core_gigahertz"]) < 7 and 0.5 < float(facts["core_flops_per_cycle"]) < 32, facts)
        self.assertRegex(facts["mpi_library"], r"MPICH.*\d")
        self.assertRegex(facts["blas_library"], r"OpenBLAS \d")
        self.assertRegex(facts["hwloc_version"], r"\d\.\d")
        self.assertTrue(ElementTree.parse(out / "topology-0.xml").findall(".//object[@type='PU']"))

        blas = {"dgemm", "dtrsm", "dgemv", "dger", "dtrsv", "daxpy", "dcopy", "dscal", "dswap", "idamax", "dsyrk"}
        copies = {"HPL_dlacpy", "HPL_dlatcpy", "HPL_dlaswp00N", "HPL_dlaswp01T", "HPL_dlaswp10N", "HPL_dlocswpN"}
        for rank in range(2):
            calls = rows(out / f"kernels-{rank}.csv")
            self.assertLessEqual(blas | copies, {row["kernel"] for row in calls})
            self.assertTrue(all(float(row["duration_s"]) > 0 for row in calls))
