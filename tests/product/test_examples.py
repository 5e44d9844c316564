"""The skeletons of examples/: where their data lands, how much of it there is, and how long it takes."""

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec

TRANSPOSITION, HALO, ALLREDUCE = (BUILD / "examples" / name for name in ("transposition", "halo", "allreduce"))
FOLDED = ("--fold-above", "16KiB")
NO_LATENCY = ("--set", "network.bandwidth=1 MB/s", "--set", "network.latency=1ns")


def fields(result):
    [line] = result.stdout.splitlines()
    return dict(word.split("=") for word in line.split()[1:])


class Examples(TestInFolder):
    def emulate(self, ranks, *arguments, **expectations):
        return emurun(ranks, "--compute", "ignore", *arguments, folder=self.folder, **expectations)

    def seconds(self, ranks, *arguments):
        return float(fields(self.emulate(ranks, *arguments))["seconds"])

    def bytes_beyond(self, ranks, program, smaller, larger):
        """The set-up is the same in both runs, and drops out."""
        few, many = (self.emulate(ranks, *FOLDED, program, *each).summary["bytes"] for each in (smaller, larger))
        return many - few

    def test_the_data_lands_where_it_should(self):
        for ranks, layout, command in (
            (6, "2x3", [TRANSPOSITION, "--grid", "13x11x5"]),
            (6, "6x1", [TRANSPOSITION, "--grid", "13x11x7", "--processes", "6x1"]),
            (6, "2x3", [HALO, "--grid", "13x11x3", "--width", 2]),
            (6, "2x3", [HALO, "--grid", "13x11x3", "--width", 11]),
            (5, "5x1", [HALO, "--grid", "7x4x2", "--width", 4]),
            (5, None, [ALLREDUCE, "--iterations", 4]),
        ):
            for launch in (mpiexec, emurun):
                with self.subTest(command=command, launch=launch.__name__):
                    result = launch(ranks, *command, "--check", folder=self.folder)
                    self.assertEqual(fields(result).get("processes"), layout)

    def test_it_lands_on_one_rank_and_on_many(self):
        for ranks in (1, 23, 120):
            for program in (TRANSPOSITION, HALO):
                result = self.emulate(ranks, program, "--grid", "37x29x11", "--check")
                self.assertEqual(fields(result)["ranks"], str(ranks))

    def test_the_whole_grid_is_transposed_three_times(self):
        # A rank keeps one block of those in its row or column. On 4 ranks, its share overflows an int.
        for side in (2, 8):
            moved = self.bytes_beyond(side * side, TRANSPOSITION, ["--grid", "8x8x8"], [])
            self.assertEqual(moved, 3 * 8 * (28800 * 14400 * 256 - 8**3) * (side - 1) // side)

    def test_each_rank_receives_its_halo_once(self):
        for width in (20, 2000):  # the second reaches two ranks along y
            moved = self.bytes_beyond(100, HALO, ["--width", 1], ["--width", width])
            self.assertEqual(moved, 100 * 8 * 256 * ((2880 + 2 * width) * (1440 + 2 * width) - 2882 * 1442))

    def test_an_iteration_has_two_allreduces(self):
        # Recursive doubling among 8 ranks takes 24 messages.
        moved = self.bytes_beyond(8, ALLREDUCE, ["--single"], ["--iterations", 5])
        self.assertEqual(moved, 24 * 8 * ((1 + 2 + 3 + 3 + 3) + 5 * 2 - 3))

    def test_times_follow_their_arithmetic(self):
        # Three times, each rank's cable carries half of its share, and its core copies the other half at 10 GB/s.
        share = 8 * 200 * 200 * 100 / 4
        seconds = self.seconds(4, *NO_LATENCY, *FOLDED, TRANSPOSITION, "--grid", "200x200x100")
        self.assert_within(1e-4, seconds, 3 * share / 2 * (1 / 1e6 + 1 / 1e10))
        seconds = self.seconds(9, *NO_LATENCY, *FOLDED, HALO, "--grid", "300x300x10")
        self.assert_within(1e-4, seconds, 8 * 10 * (140 * 140 - 100 * 100) / 1e6)

    def test_the_set_up_is_not_timed(self):
        # Four rounds, over two cables each.
        self.assert_within(1e-6, self.seconds(16, "--set", "network.latency=1s", ALLREDUCE, "--single"), 8)

    def test_communicators_of_many_ranks(self):
        self.emulate(20_000, BUILD / "tests/large_communicators")

    def test_smaller_stacks_are_announced(self):
        self.assertIn("stack of 256 KiB", self.emulate(250_001, ALLREDUCE, "--help").stderr)
        self.assertNotIn("stack", self.emulate(1000, ALLREDUCE, "--help").stderr)

    def test_mistakes_get_one_message(self):
        for ranks, command, message in (
            (100, [TRANSPOSITION], "--fold-above 16KiB"),
            (100, [HALO], "--fold-above 16KiB"),
            (4, [*FOLDED, HALO, "--check"], "--check needs real data"),
            (4, [HALO, "--grid", "10x10"], "--grid NXxNYxNZ"),
            (4, [HALO, "--width", "-1"], "--width POINTS"),
            (4, [HALO, "--width"], "--width needs a value"),
            (4, [HALO, "--grid", "10x10x10"], "wider than the grid"),
            (4, [HALO, "--processes", "2x3"], "does not make 4 ranks"),
            (7, [TRANSPOSITION, "--grid", "5x5x5"], "at most 5 by at most 5"),
            (4, [ALLREDUCE, "--width", 3], "--width is not an option"),
            (4, [ALLREDUCE, 25], "25 is not an option"),
        ):
            with self.subTest(command=command):
                self.assertEqual(self.emulate(ranks, *command, status=2).stderr.count(message), 1)
