"""emuscale, against whole emulations of programs whose work is a stated time."""

import csv
import json
import sys
import unittest

from support import BUILD, ROOT
from support.runs import EMURUN, ENVIRONMENT, TestInFolder, emurun, run

sys.path.insert(0, str(ROOT / "scripts"))
from emutools.errors import InputError  # noqa: E402
from emutools.placeholders import balanced_grid, fill, grid_values  # noqa: E402

SCALABLE = BUILD / "tests/scalable"
EXACT = ("--compute", "ignore", "--platform", "archer2")
RING = """
import sys
from mpi4py import MPI
world = MPI.COMM_WORLD
data, other = bytearray(int(sys.argv[1])), bytearray(int(sys.argv[1]))
for step in range(3):
    world.Sendrecv(data, (world.rank + 1) % world.size, recvbuf=other, source=(world.rank - 1) % world.size)
    world.Barrier()
"""


class Placeholders(unittest.TestCase):
    def test_the_grid_is_the_most_cubic(self):
        grids = {1: (1, 1, 1), 12: (3, 2, 2), 60: (5, 4, 3), 97: (97, 1, 1), 8000: (20, 20, 20), 3072: (16, 16, 12)}
        self.assertEqual({ranks: balanced_grid(ranks, 3) for ranks in grids}, grids)

    def test_arithmetic_is_exact_and_other_braces_stay(self):
        text = b"{20*x} {z/2} {(x+1)*y} {ranks//7} {0.1*ranks} ${x} {2*w} {1+1} {x**9} {a b}"
        self.assertEqual(fill(text, grid_values(60)), b"100 1.5 24 8 6 ${x} {2*w} {1+1} {x**9} {a b}")

    def test_a_division_by_zero_names_the_placeholder(self):
        with self.assertRaisesRegex(InputError, r"\{1/\(x-1\)\} with x = 1"):
            fill(b"{1/(x-1)}", grid_values(1))

    def test_a_share_of_a_fixed_problem_keeps_its_value_at_the_target(self):
        self.assertEqual(fill(b"{360/x} {20*x}", grid_values(27), grid_values(8000)), b"18 60")


class ScaleTest(TestInFolder):
    def tool(self, name, *words, status=0):
        environment = {**ENVIRONMENT, "STARTS": str(self.folder / "starts")}
        command = [ROOT / "scripts" / name, "--emurun", EMURUN, *words]
        return run(command, self.folder, status=status, environment=environment)

    def scale(self, ranks, small, *words, status=0):
        path = self.folder / "run.json"
        result = self.tool("emuscale", "-np", ranks, "--small", small, "--summary", path, *words, status=status)
        result.summary = json.loads(path.read_text()) if path.exists() else None
        return result

    def whole(self, ranks, *words):
        return emurun(ranks, *words, folder=self.folder).summary

    def starts(self):
        return (self.folder / "starts").read_text().splitlines()

    def assert_alike(self, predicted, whole, delta=1e-3, keys=("ranks", "messages", "bytes", "message_digest")):
        self.assertAlmostEqual(predicted["simulated_seconds"] / whole["simulated_seconds"], 1, delta=delta)
        self.assertEqual([predicted[key] for key in keys], [whole[key] for key in keys])


class Following(ScaleTest):
    def test_each_pattern_gets_the_time_and_the_messages_of_a_whole_emulation(self):
        for pattern, ranks in (("grid", 210), ("torus", 125), ("rows", 120), ("cubes", 216), ("pairs", 216)):
            with self.subTest(pattern):
                summary = self.scale(ranks, f"{pattern} 4 3", *EXACT, SCALABLE, pattern, 40, 3).summary
                self.assert_alike(summary, self.whole(ranks, *EXACT, SCALABLE, pattern, 40, 3))
                self.assertEqual(summary["scale"]["method"], "followed")

    def test_a_slow_moment_of_the_host_is_not_taken_for_work_that_grows_with_the_ranks(self):
        (busy := self.folder / "busy").mkdir()
        words = (*EXACT, "-genv", "BUSY", busy, SCALABLE, "grid", 40, 3)
        summary = self.scale(216, "grid 4 3", *words).summary
        self.assert_alike(summary, self.whole(216, *words))
        self.assertEqual(self.starts().count("64 40"), 2)

    def test_nor_is_work_that_is_slow_on_all_but_the_first_ranks(self):
        summary = self.scale(216, "late 4 3", *EXACT, SCALABLE, "late", 40, 3).summary
        self.assert_alike(summary, self.whole(216, *EXACT, SCALABLE, "late", 40, 3), 0.01)

    def test_the_blocks_of_a_transposition_shrink_with_the_ranks(self):
        summary = self.scale(128, "transposition 24 2", *EXACT, SCALABLE, "transposition", 48, 2).summary
        self.assert_alike(summary, self.whole(128, *EXACT, SCALABLE, "transposition", 48, 2), 0.01, ["messages"])

    def test_the_summary_is_emuruns_and_the_plan_comes_before_the_long_runs(self):
        result = self.scale(125, "grid 4 3", *EXACT, "--trace", "trace.json", SCALABLE, "grid", 40, 3)
        whole = self.whole(125, *EXACT, SCALABLE, "grid", 40, 3)
        self.assertEqual(result.summary.keys() - whole.keys(), {"scale"})
        for key in ("platform", "collectives", "outcome"):
            self.assertEqual(result.summary[key], whole[key])
        self.assertEqual(result.summary["settings"]["command"][1:], ["grid", "40", "3"])
        check = result.summary["scale"]["check"]
        self.assertAlmostEqual(
            check["emulated_seconds"], self.whole(64, *EXACT, SCALABLE, "grid", 40, 3)["simulated_seconds"]
        )
        self.assertLess(abs(check["error"]), 1e-3)
        self.assertRegex(result.stderr, r"(?s)the plan: .* GB.*on 27 ranks.*finished after .*the check on 64 ranks")
        run([ROOT / "scripts/emureport", "trace.json", "-o", "report.html"], self.folder)

    def test_the_times_of_barriers_set_a_part_of_the_run_apart(self):
        scale = self.scale(125, "converging 2 3", *EXACT, SCALABLE, "converging", 2, 3).summary["scale"]
        two_steps = self.whole(125, *EXACT, SCALABLE, "converging", 2, 2)["simulated_seconds"]
        self.assertEqual(len(scale["barrier_seconds"]), 6)
        self.assertTrue(scale["barrier_seconds"][3] < two_steps < scale["barrier_seconds"][4], scale)

    def test_python_needs_no_symbols(self):
        (self.folder / "ring.py").write_text(RING)
        words = (*EXACT, "/usr/bin/python3", "ring.py", 100_000)
        self.assert_alike(self.scale(20, "10", "--learn-np", "4,8", *words).summary, self.whole(20, *words))

    def test_a_program_of_open_mpi_is_learnt_too(self):
        source = ROOT / "tests/tools/scalable.c"
        run(["mpicc.openmpi", "-O2", "-s", f"-I{ROOT}", source, "-o", "other"], self.folder)
        words = (*EXACT, "./other", "torus", 40, 3)
        self.assert_alike(self.scale(125, "torus 4 3", *words).summary, self.whole(125, *words))


class Tiling(ScaleTest):
    def test_a_grid_needs_no_run_on_all_the_ranks(self):
        # The lessons of so many steps are too long for such a run to count as cheap.
        for pattern, ranks in (("grid", 336), ("torus", 343)):
            with self.subTest(pattern):
                words = ("--compute", "ignore", "--network", "loggps", SCALABLE, pattern, 20, 1200)
                summary = self.scale(ranks, f"{pattern} 4 1200", *words).summary
                self.assertEqual(summary["scale"]["method"], "tiled")
                self.assertLessEqual(max(int(line.split()[0]) for line in self.starts()), 64)
                self.assert_alike(summary, self.whole(ranks, *words))


class LongRuns(ScaleTest):
    def test_steps_that_repeat_are_extrapolated(self):
        words = ("--compute", "ignore", "--network", "loggps", SCALABLE, "torus", 20, 1500)
        result, whole = self.scale(512, "torus 4 1500", *words), self.whole(512, *words)
        scale = result.summary["scale"]
        self.assertLess(scale["steps_played"], scale["steps"])
        self.assert_alike(result.summary, whole, keys=["ranks"])
        self.assertAlmostEqual(result.summary["messages"] / whole["messages"], 1, delta=0.01)
        self.assertIn("give or take", result.stderr)


class Problems(ScaleTest):
    def test_strong_scaling_by_the_share_or_by_the_whole(self):
        whole = self.whole(216, *EXACT, SCALABLE, "grid", 40, 3)
        self.assert_alike(self.scale(216, "grid 4 3", *EXACT, SCALABLE, "grid", "{240/x}", 3).summary, whole)
        self.assert_alike(
            self.scale(216, "whole {4*x} 3", *EXACT, SCALABLE, "whole", "{240*x/target_x}", 3).summary, whole
        )
        self.assertEqual({line.split()[1] for line in self.starts()}, {"4", "40"})

    def test_a_share_that_few_ranks_cannot_have_is_refused(self):
        result = self.scale(
            343, "whole {4*x} 3", "--learn-np", "27,64", *EXACT, SCALABLE, "whole", "{80*x/target_x}", 3, status=2
        )
        self.assertIn("{80*x/target_x} is no whole number on 27 ranks", result.stderr)

    def test_a_problem_of_fixed_size_is_not_taken_for_one_that_grows(self):
        result = self.scale(216, "whole 24 3", *EXACT, SCALABLE, "whole", 240, 3)
        self.assertEqual(result.summary["scale"], {"method": "whole"})
        self.assertIn("target_x", result.stderr)
        self.assert_alike(result.summary, self.whole(216, *EXACT, SCALABLE, "whole", 240, 3))

    def test_the_two_problems_may_be_in_different_files(self):
        (self.folder / "real.txt").write_text("{10*n}")
        (self.folder / "small.txt").write_text("{n}")
        files = ("--template", "side.txt=real.txt", "--small-template", "side.txt=small.txt", "--value", "n=4")
        summary = self.scale(125, "grid - 3", *files, *EXACT, SCALABLE, "grid", "-", 3).summary
        self.assert_alike(summary, self.whole(125, *EXACT, SCALABLE, "grid", 40, 3))

    def test_an_unlike_small_problem_names_the_call_and_leaves_no_number(self):
        self.scale(8, "converging 4 3", *EXACT, SCALABLE, "converging", 40, 3)
        result = self.scale(125, "converging 4 3", *EXACT, SCALABLE, "converging", 40, 3, status=1)
        self.assertRegex(result.stderr, r"no prediction: .*MPI_Barrier in main.* 12 times .* 120 times")
        self.assertEqual(result.summary["outcome"], "unfinished")
        self.assertNotIn("simulated_seconds", result.summary)

    def test_ranks_that_the_program_refuses_get_no_number(self):
        result = self.scale(210, "cubes 4 3", *EXACT, SCALABLE, "cubes", 40, 3, status=1)
        self.assertRegex(result.stderr, "on 210 ranks did not finish.*MPI_Abort")

    def test_mistakes_are_named_before_anything_runs(self):
        (self.folder / "input").write_text("kept")
        mistakes = {
            "no small problem": ["-np", 125, SCALABLE],
            "name the ranks": ["--small", "", SCALABLE],
            "--record cannot be used": ["-np", 125, "--small", "", "--record", "here", SCALABLE],
            "must name two numbers": ["-np", 125, "--small", "", "--learn-np", "8", SCALABLE],
            "Quote the arguments": ["-np", 125, "--small", "'", SCALABLE],
            "no such executable": ["-np", 125, "--small", "", "./missing"],
            "nowhere": ["-np", 125, "--small", "", "--platform", "nowhere", SCALABLE],
            "would replace the input": ["-np", 125, "--small", "", "--summary", "input", SCALABLE, "input"],
        }
        for cause, words in mistakes.items():
            self.assertIn(cause, self.tool("emuscale", *words, status=2).stderr)
        self.assertFalse((self.folder / "starts").exists())
        self.assertEqual((self.folder / "input").read_text(), "kept")


class Reuse(ScaleTest):
    def real_starts(self):
        return [line for line in self.starts() if not line.endswith(" 4")]

    def test_another_size_repeats_no_real_run(self):
        self.scale(125, "grid 4 3", *EXACT, SCALABLE, "grid", 40, 3)
        self.scale(216, "grid 4 3", *EXACT, SCALABLE, "grid", 40, 3)
        self.assertEqual(self.real_starts(), ["1 40", "27 40", "64 40"])

    def test_another_platform_repeats_no_real_run(self):
        self.scale(125, "grid 4 3", "--compute", "ignore", SCALABLE, "grid", 40, 3)
        words = (
            "--compute",
            "ignore",
            "--platform",
            "infiniband-qdr",
            "--set",
            "hosts.relative_speed=2",
            SCALABLE,
            "grid",
            40,
            3,
        )
        self.assert_alike(self.scale(125, "grid 4 3", *words).summary, self.whole(125, *words))
        self.assertEqual(self.real_starts(), ["1 40", "27 40", "64 40"])

    def test_a_changed_file_that_no_argument_names_is_noticed(self):
        for side in (40, 100):
            (self.folder / "side.txt").write_text(str(side))
            summary = self.scale(125, "grid 4 3", *EXACT, SCALABLE, "grid", "-", 3).summary
            self.assert_alike(summary, self.whole(125, *EXACT, SCALABLE, "grid", side, 3))

    def test_a_sweep_learns_once_for_all_its_points(self):
        axes = ("--np", "8,125,216", "--value", "n=20", "--out", "curve")
        self.tool("emusweep", *axes, "--small", "whole {4*x} 3", "--", *EXACT, SCALABLE, "whole", "{2*n*x}", 3)
        self.assertCountEqual(self.real_starts(), ["8 40", "1 40", "27 40", "64 40"])
        for row in csv.DictReader((self.folder / "curve/results.csv").read_text().splitlines()):
            whole = self.whole(row["ranks"], *EXACT, SCALABLE, "grid", 40, 3)
            self.assertAlmostEqual(float(row["simulated_seconds"]) / whole["simulated_seconds"], 1, delta=1e-3)
