"""Results, costs and selection of every algorithm."""

import itertools
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import BUILD, ROOT
from support.runs import EMURUN

AWKWARD, ONE_CALL = (BUILD / "tests" / name for name in ("awkward", "one_call"))
ROUND_FIGURES = Path(__file__).absolute().with_name("round_figures.toml")


def t(size):
    return 2 + size / 1000


def local(size):
    return 0.5 + size / 10000


class Runs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def emurun(self, *words, status=0):
        command = [EMURUN, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, timeout=60, check=False)
        self.assertEqual(done.returncode, status, f"{command}\n{done.stderr}")
        return done

    def summary(self, ranks, *words):
        done = self.emurun("-np", ranks, "--compute", "ignore", "--summary", "out.json", *words)
        return json.loads((self.folder / "out.json").read_text()) | {"stderr": done.stderr}


class Results(Runs):
    def variants(self):
        """Every listed algorithm of each collective, with its defaults and with awkward parameters."""
        endings = {
            "": [""],
            ":K]": ["", ":3", ":5"],
            ":SEGMENT]": ["", ":28"],
            ":K[:SEGMENT]]": ["", ":3:28"],
        }
        by_collective = {}
        for line in self.emurun("--list-collectives").stdout.splitlines():
            choice, _, parameters = line.split()[0].partition("[")
            by_collective.setdefault(choice.split("=")[0], []).extend(choice + e for e in endings[parameters])
        del by_collective["neighbor"]
        return by_collective.values()

    def test_every_algorithm_gives_right_results(self):
        for row in itertools.zip_longest(*self.variants()):
            choices = [choice for choice in row if choice]
            with self.subTest(choices):
                options = (f"--coll={choice}" for choice in choices)
                ran = self.summary(27, "-ppn", 3, *options, AWKWARD, "--emulated")["collectives"]
                for collective, algorithm in (choice.split("=") for choice in choices):
                    self.assertTrue(any(f"{name}:".startswith(f"{algorithm}:") for name in ran[collective]))

    def test_two_levels_give_right_results_when_a_hosts_ranks_are_apart(self):
        (self.folder / "hosts").write_text("node-0:2\nnode-1:1\nnode-2:3\nnode-3:1\nnode-4:1\n")
        for name in ("two_level", "two_level_gather_bcast"):
            forced = (f"--coll={collective}={name}" for collective in ("allgather", "allgatherv"))
            options = ("--set", "hosts.slots=12", "--hostfile", "hosts")
            self.assertIn(name, self.summary(27, *options, *forced, AWKWARD, "--emulated")["collectives"]["allgatherv"])

    def test_every_set_of_rules_gives_right_results(self):
        shipped = [path.stem for path in (ROOT / "platforms/collectives").glob("*.toml")]
        for rules, ranks_per_host in itertools.product(shipped, [1, 4]):
            self.summary(27, "-ppn", ranks_per_host, f"--coll=rules={rules}", AWKWARD, "--emulated")

    def test_folded_buffers_are_not_duplicated(self):
        block = 100_000_000
        for choice in [
            "alltoall=bruck",
            "alltoallv=bruck",
            "alltoallv=ring:4",
            "allreduce=recursive:4",
            "allreduce=two_level",
            "reduce=binary",
            "bcast=two_level",
            "allgather=gather_bcast",
            "allgather=two_level",
            "reduce_scatter=butterfly",
        ]:
            call = (ONE_CALL, choice.split("=")[0], block, 1)
            summary = self.summary(13, "-ppn", 2, "--fold-above", "1M", "--coll", choice, *call)
            self.assertLess(summary["peak_memory_bytes"], block, choice)


N = 24000
B = 1000
HALVING = t(N / 2) + t(N / 4) + t(N / 8)
DOUBLING = t(B) + t(2 * B) + t(4 * B)

# The choice, the ranks, the bytes, and the time by the formula in the algorithm's file.
COSTS = [
    ("barrier=dissemination", 13, 0, 4 * t(0)),
    ("barrier=recursive_doubling", 8, 0, 3 * t(0)),
    ("barrier=recursive_doubling", 15, 0, (3 + 2) * t(0)),
    ("barrier=tree", 8, 0, 2 * 3 * t(0)),
    ("barrier=linear", 13, 0, 2 * t(0)),
    ("bcast=binomial", 13, N, 4 * t(N)),
    ("bcast=binomial_near_first", 8, N, t(3 * N) + t(2 * N) + t(N)),
    ("bcast=knomial:3", 27, N, t(6 * N) + t(4 * N) + t(2 * N)),
    ("bcast=binary", 15, N, 3 * t(2 * N)),
    ("bcast=binary:1000", 15, N, (3 + 24 - 1) * t(2000)),
    ("bcast=split_binary:1000", 15, N, (3 + 12 - 1) * t(2000) + t(N / 2)),
    ("bcast=chain:3:1000", 13, N, 24 * t(3000) + (4 - 1) * t(1000)),
    ("bcast=pipeline:1000", 7, N, (7 + 24 - 2) * t(1000)),
    ("bcast=linear", 7, N, t(6 * N)),
    ("bcast=scatter_doubling", 8, N, 2 * HALVING),
    ("bcast=scatter_bruck", 8, N, 2 * HALVING),
    ("bcast=scatter_ring", 8, N, HALVING + 7 * t(N / 8)),
    ("gather=binomial", 8, B, DOUBLING),
    ("gather=linear", 7, B, t(6 * B)),
    ("gather=sequential", 7, B, 6 * t(B)),
    ("gather=linear_sync", 7, B, 6 * (t(0) + t(B))),
    ("scatter=binomial", 8, B, DOUBLING),
    ("scatter=linear", 7, B, t(6 * B)),
    ("scatter=sequential", 7, B, 6 * t(B)),
    ("allgather=recursive_doubling", 8, B, DOUBLING),
    ("allgather=bruck", 7, B, t(B) + t(2 * B) + t(3 * B)),
    ("allgather=ring", 7, B, 6 * t(B)),
    ("allgather=neighbor_exchange", 12, B, t(B) + 5 * t(2 * B)),
    ("allgather=gather_bcast", 7, B, 6 * t(B) + 3 * t(7 * B)),
    ("allgather=two_level", 7, B, t(B) + t(2 * B) + t(3 * B)),
    ("allgather=two_level_gather_bcast", 8, B, DOUBLING + 3 * t(8 * B)),
    *(
        (f"{collective}={algorithm}", ranks, B, cost)
        for collective in ["alltoall", "alltoallv"]
        for algorithm, ranks, cost in [
            ("ring:1", 7, 6 * t(B)),
            ("ring:4", 13, 3 * t(4 * B)),
            ("ring:5", 13, 2 * t(5 * B) + t(2 * B)),
            ("burst", 41, t(40 * B)),
            ("bruck", 8, 3 * t(4 * B)),
            ("bruck", 6, t(3 * B) + t(2 * B) + t(2 * B)),  # distances 1, 3 and 5; 2 and 3; 4 and 5
            ("scattered", 41, t(31 * B) + t(9 * B)),
            ("pairwise", 7, 6 * t(B)),
            ("linear_sync:3", 13, 4 * t(3 * B)),
        ]
    ),
    ("reduce=binomial", 8, N, 3 * t(N)),
    ("reduce=rabenseifner", 8, N, 2 * HALVING),
    ("reduce=binary:1000", 15, N, (3 + 24 - 1) * t(2000)),
    ("reduce=in_order_binary", 15, N, 3 * t(2 * N) + t(N)),
    ("reduce=chain:3:1000", 13, N, (4 - 1) * t(1000) + 24 * t(3000)),
    ("reduce=pipeline:1000", 7, N, (7 + 24 - 2) * t(1000)),
    ("reduce=sequential", 7, N, 6 * t(N)),
    ("allreduce=recursive_doubling", 8, N, 3 * t(N)),
    ("allreduce=recursive:2", 8, N, 3 * t(N)),
    ("allreduce=recursive:3", 27, N, 3 * t(2 * N)),
    ("allreduce=recursive:4", 32, N, 2 * t(3 * N) + 2 * t(N)),
    ("allreduce=recursive:4", 48, N, 2 * t(3 * N) + 2 * t(2 * N)),
    ("allreduce=recursive:16", 7, N, 2 * t(6 * N)),
    ("allreduce=rabenseifner", 8, N, 2 * HALVING),
    ("allreduce=ring", 6, N, 2 * 5 * t(N / 6)),
    ("allreduce=segmented_ring:1000", 6, N, 5 * (4 * t(1000) + t(N / 6))),
    ("allreduce=reduce_bcast", 8, B, 3 * t(B) + 3 * t(B)),
    ("allreduce=linear", 7, N, 6 * t(N) + t(6 * N)),
    ("reduce_scatter=recursive_halving", 8, N // 8, HALVING),
    ("reduce_scatter=butterfly", 8, N // 8, HALVING + t(N / 8)),
    ("reduce_scatter=pairwise", 7, B, 6 * t(B)),
    ("reduce_scatter=ring", 7, B, 6 * t(B)),
    ("reduce_scatter=binomial_linear", 8, B, 3 * t(8 * B) + t(7 * B)),
    ("reduce_scatter=reduce_scatterv", 8, 100, 3 * t(800) + 7 * t(100)),
    ("scan=recursive_doubling", 8, N, 3 * t(N)),
    ("scan=chain", 7, N, 6 * t(N)),
]

# On 8 hosts of 4 ranks: the choice, the root, and the time for 8 bytes.
TWO_LEVEL_COSTS = [
    ("barrier=two_level", 0, 2 * local(0) + 3 * t(0) + 2 * local(1)),
    ("bcast=two_level", 4, 3 * t(8) + 2 * local(8)),
    ("bcast=two_level", 5, local(8) + 3 * t(8) + 2 * local(8)),
    ("bcast=two_level_root_host", 5, 2 * local(8) + 3 * t(8) + 2 * local(8)),
    ("reduce=two_level", 5, 2 * local(8) + 3 * t(8) + t(8)),
    ("reduce=two_level_root_host", 4, 2 * local(8) + 3 * t(8) + 2 * local(8)),
    ("allreduce=two_level", 0, 2 * local(8) + 3 * t(8) + 2 * local(8)),
    ("allgather=two_level", 0, local(8) + local(16) + t(32) + t(64) + t(128) + 2 * local(256)),
]


class Costs(Runs):
    def check(self, choice, ranks, options, arguments, cost):
        with self.subTest(choice=choice, ranks=ranks):
            call = (ONE_CALL, choice.split("=")[0], *arguments)
            summary = self.summary(ranks, "--platform", ROUND_FIGURES, *options, "--coll", choice, *call)
            self.assertNotIn("follow the rules", summary["stderr"])
            self.assertAlmostEqual(summary["simulated_seconds"], cost, places=5)

    def test_algorithms_meet_their_formulas_on_an_idle_network(self):
        for choice, ranks, size, cost in COSTS:
            self.check(choice, ranks, [], [size, 3], cost)

    def test_two_level_algorithms_cost_their_stages(self):
        for choice, root, cost in TWO_LEVEL_COSTS:
            self.check(choice, 32, ["-ppn", 4], [8, root], cost)


class Selection(Runs):
    def chosen(self, ranks, collective, size, *options):
        [(name, calls)] = self.summary(ranks, *options, ONE_CALL, collective, size)["collectives"][collective].items()
        self.assertEqual(calls, 1)
        return name

    def test_the_default_rules_change_at_the_thresholds_of_mpich(self):
        for ranks, collective, size, up_to, above in [
            (8, "bcast", 12288, "binomial", "scatter_doubling"),
            (8, "bcast", 524288, "scatter_doubling", "scatter_ring"),
            (9, "bcast", 12288, "binomial", "scatter_ring"),
            (9, "alltoall", 256, "bruck", "scattered"),
            (8, "alltoall", 32768, "scattered", "pairwise"),
            (5, "allgather", 81920 // 5 - 1, "bruck", "ring"),
            (8, "reduce", 2048, "binomial", "rabenseifner"),
            (17, "allreduce", 15, "recursive_doubling", "rabenseifner"),
        ]:
            self.assertEqual(self.chosen(ranks, collective, size), up_to)
            self.assertEqual(self.chosen(ranks, collective, size + 1), above)

    def test_mpich_minds_hosts_and_open_mpi_does_not(self):
        self.assertEqual(self.chosen(8, "allreduce", 8, "-ppn", 4), "two_level")
        self.assertEqual(self.chosen(4, "allreduce", 8, "-ppn", 4), "recursive_doubling")
        self.assertEqual(self.chosen(8, "allreduce", 8, "-ppn", 4, "--coll=rules=openmpi"), "recursive_doubling")
        self.assertEqual(self.chosen(64, "bcast", 8, "-ppn", 4, "--coll=rules=openmpi"), "knomial:4")

    def test_a_rule_file_comes_before_its_base(self):
        rules = 'format = 1\nbase = "openmpi"\n[[bcast]]\nbytes_below = "1 KiB"\nuse = "chain:2"\n'
        (self.folder / "mine.toml").write_text("\ufeff" + rules, newline="\r\n")
        self.assertEqual(self.chosen(64, "bcast", 1023, "--coll=rules=mine.toml"), "chain:2")
        self.assertEqual(self.chosen(64, "bcast", 1024, "--coll=rules=mine.toml"), "knomial:4")

    def test_printed_rules_can_be_read_back(self):
        (self.folder / "copy.toml").write_text(self.emurun("--show-rules", "openmpi").stdout)
        self.assertEqual(self.chosen(300, "barrier", 0, "--coll=rules=copy.toml"), "tree")

    def test_the_option_overrides_the_platform(self):
        text = 'format = 1\nbase = "default"\n[collectives]\nrules = "openmpi"\nforced = ["barrier=tree"]\n'
        (self.folder / "machine.toml").write_text(text)
        for options, name in [
            ([], "tree"),
            (["--coll=barrier=linear", "--coll=barrier=recursive_doubling"], "recursive_doubling"),
            (["--coll=barrier=auto"], "linear"),
            (["--coll=barrier=auto", "--coll=rules=mpich"], "dissemination"),
        ]:
            self.assertEqual(self.chosen(5, "barrier", 0, "--platform=machine.toml", *options), name)

    def test_a_forced_algorithm_that_cannot_serve_says_so_once(self):
        summary = self.summary(5, "--coll=alltoall=burst", ONE_CALL, "alltoall_in_place", 8)
        self.assertEqual(summary["collectives"], {"alltoall": {"in_place": 1}})
        self.assertEqual(summary["stderr"].count("alltoall=burst needs separate buffers"), 1)
        summary = self.summary(5, "--coll=allreduce=recursive:3", AWKWARD)
        self.assertEqual(summary["stderr"].count("allreduce=recursive:3 needs a commutative operation"), 1)

    def test_mistakes_are_refused_before_the_program_starts(self):
        for choice, message in [
            ("alltoallv", "NAME=ALGORITHM"),
            ("altoallv=ring", 'Did you mean "alltoallv"'),
            ("alltoallv=rung", "ring[:K], burst, bruck"),
            ("alltoallv=ring:0", "from 1 to"),
            ("alltoallv=ring:", "from 1 to"),
            ("alltoallv=burst:2", "Write burst."),
            ("allreduce=recursive:1", "from 2 to"),
            ("bcast=pipeline:big", "big"),
            ("bcast=chain:3:-8B", "negative segment"),
            ("rules=ompi", "openmpi"),
            ("rules=missing.toml", "Check the path"),
        ]:
            self.assertIn(message, self.emurun("-np", 2, "--coll", choice, "true", status=2).stderr)
        for line, message in [
            ('bcast = [{ use = "rung" }]', "no algorithm"),
            ('bcast = [{ use = "linear", rank_below = 4 }]', "ranks_below"),
            ('gatherv = [{ use = "linear", bytes_below = 4 }]', "cannot test bytes_below"),
            ('allreduce = [{ use = "ring", commutative = false }]', "can never apply"),
            ("bcast = [{ ranks_below = 4 }]", "use"),
        ]:
            (self.folder / "bad.toml").write_text(f"format = 1\n{line}\n")
            stderr = self.emurun("-np", 2, "--coll=rules=bad.toml", "true", status=2).stderr
            self.assertIn("bad.toml:2", stderr)
            self.assertIn(message, stderr)
