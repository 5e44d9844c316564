"""Each rank has standard streams, FILEs and Fortran units of its own."""

import os

from support import BUILD
from support.runs import EMURUN, run
from support.ways import PRIVATIZATIONS, TestEachWay

STREAMS, IOSTREAMS, UNITS = (BUILD / "tests" / name for name in ("streams", "iostreams", "units"))


class Streams(TestEachWay):
    def assert_lines(self, text, expected):
        self.assertEqual(sorted(text.splitlines()), sorted(expected))

    def in_shell(self, script, *arguments, **expectations):
        """The script gets emurun and its arguments as "$@"."""
        folder = self.new_folder()
        (folder / "input").write_text("first\nsecond\n")
        return run(["sh", "-c", script, "sh", EMURUN, *arguments], folder, **expectations), folder

    def test_lines_do_not_mix(self):
        def check(result, _):
            lines = [f"{rank} printf write writev thread dprintf {rank}" for rank in range(3)]
            self.assert_lines(result.stdout, lines + [f"{rank} unfinished" for rank in range(3)])
            for rank in range(3):
                self.assertIn(f"{rank} error {rank}", result.stderr.splitlines())

        self.emulated(3, STREAMS, "pieces", check=check)

    def test_orientation_and_buffering_are_the_ranks_own(self):
        lines = ["0 narrow 0", "1 wide 1", "2 narrow 2", "3 wide 3"]
        self.emulated(4, STREAMS, "wide", check=lambda result, _: self.assert_lines(result.stdout, lines))

    def test_closing_or_redirecting_affects_one_rank_and_its_children(self):
        def check(result, folder):
            self.assert_lines(result.stdout, ["5 parent", "child", "2 is back"])
            for rank in (1, 2, 3):
                self.assertEqual((folder / f"log.{rank}").read_text(), f"{rank} parent\nchild\n")
            for rank in range(6):
                self.assertEqual((folder / f"errors.{rank}").read_text(), f"{rank} error\n")
            if result.summary:
                self.assertIn("simulated", result.stderr.splitlines()[-1])

        self.each_way(6, STREAMS, "redirect", check=check)

    def test_only_rank_0_reads_input(self):
        for privatization in PRIVATIZATIONS:
            with self.subTest(privatization):
                options = ["-np", 3, "--privatize", privatization]
                result, _ = self.in_shell('"$@" <input', *options, STREAMS, "input")
                self.assertEqual(result.stdout, "")
                result, _ = self.in_shell('cat input | "$@"', *options, IOSTREAMS, "read")
                self.assert_lines(result.stdout, ["0 read first ff", "1 read nothing 255", "2 read nothing 255"])

    def test_output_survives_every_ending(self):
        def check_files(_, folder):
            for rank in range(3):
                self.assertEqual((folder / f"data.{rank}").read_text(), f"{rank} data")

        def check(result, folder):
            check_files(result, folder)
            self.assert_lines(result.stdout, [f"{rank} unfinished" for rank in range(3)])

        self.each_way(3, STREAMS, "finish", check=check_files)
        self.emulated(3, STREAMS, "reader", check=check, timeout=30)
        self.emulated(3, STREAMS, "abort", check=check, status=7)
        self.emulated(3, STREAMS, "deadlock", check=check, status=1)
        self.emulated(3, STREAMS, "endless", check=check, options=["--stop-at", 0.01, "--compute", "ignore"])

    def test_running_out_of_descriptors_is_explained(self):
        result, _ = self.in_shell('ulimit -n 64 && "$@"', "-np", 100, STREAMS, "finish", status=1)
        self.assertRegex(result.stderr, r"all 64 file descriptors.*\n.*ulimit -Hn")

    def assert_units(self, ranks, folder):
        for rank in range(ranks):
            self.assertEqual((folder / f"unit.{rank}").read_text(), f"{rank} 10 1\n{rank} 20 2\n{rank} 30 3\n")

    def test_fortran_units(self):
        (self.folder / "numbers").write_text("10\n20\n30\n")
        self.each_way(3, UNITS, check=lambda _, folder: self.assert_units(3, folder))

    def test_fortran_on_4096_ranks_under_default_limits(self):
        (self.folder / "numbers").write_text("10\n20\n30\n")
        script = 'ulimit -Sn 1024 && "$@" >output'
        _, folder = self.in_shell(script, "-np", 4096, UNITS, environment={"PATH": os.environ["PATH"]})
        self.assert_units(4096, folder)
        self.assert_lines((folder / "output").read_text(), [f"{rank} {2 * rank**2}" for rank in range(4096)])
