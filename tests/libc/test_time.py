"""Clocks, sleeps, polling, measured bursts and crashes."""

from functools import partial
from itertools import product

from support import BUILD
from support.runs import ENVIRONMENT, emurun
from support.ways import TestEachWay

PROGRAMS = BUILD / "tests"
LOOPS = PROGRAMS / "loops"
BUILDS = (LOOPS, PROGRAMS / "loops-O0")
IGNORE = ("--compute", "ignore")
SLOW_LINK = 'network.bandwidth = "1 MB/s"'


class Time(TestEachWay):
    def says(self, pattern):
        return lambda run, _: self.assertRegex(run.stderr, pattern)

    def platform(self, changes):
        path = self.new_folder() / "platform.toml"
        path.write_text(f'format = 1\nbase = "default"\n{changes}\n')
        return ["--platform", path]

    def figure(self, ranks, speed, *case):
        return float(emurun(ranks, "--set", f"hosts.relative_speed={speed}", LOOPS, *case, folder=self.folder).stdout)

    def test_clocks_and_sleeps(self):
        self.emulated(2, PROGRAMS / "clocks", options=[*IGNORE, *self.platform(SLOW_LINK)])

    def test_fortran_clocks(self):
        self.emulated(2, PROGRAMS / "clocks-fortran", options=[*IGNORE, *self.platform(SLOW_LINK)])

    def test_spins_end_at_the_arrival_and_are_skipped(self):
        def is_cheap(run, _):
            # Each rank would poll ten million times.
            self.assertLess(run.summary["switches"], 3 * 20_000)

        for program, loop in product(BUILDS, ("probe", "test", "any", "turns", "usleep")):
            with self.subTest(program=program.name, loop=loop):
                self.emulated(4, program, loop, options=IGNORE, check=is_cheap)

    def test_spins_are_skipped_when_computation_is_measured_too(self):
        def is_cheap(run, _):
            self.assertLess(run.summary["switches"], 3 * 100_000)

        for loop in ("probe", "test", "any"):
            self.emulated(4, LOOPS, loop, check=is_cheap)

    def test_work_between_polls_is_not_inflated(self):
        for call in ("probe", "test", "any"):
            self.assert_measures(0.2, partial(self.figure, 2, 0.05, "work", call), 1)

    def test_a_thousand_ranks_spin(self):
        run = emurun(1000, *IGNORE, LOOPS, "test", folder=self.folder)
        self.assertLess(run.summary["switches"], 1000 * 1000)

    def test_loops_that_count_or_watch_the_clock_end_at_the_arrival(self):
        for program, loop in product(BUILDS, ("count", "timeout")):
            with self.subTest(program=program.name, loop=loop):
                emurun(2, *IGNORE, program, loop, folder=self.folder)

    def test_counted_loops_are_exact(self):
        for program in BUILDS:
            self.emulated(2, program, "vain", options=IGNORE)
            self.emulated(2, program, "readings", options=IGNORE)
        emurun(500, *IGNORE, LOOPS, "readings", folder=self.folder)

    def test_waits_for_deadlines_and_files_are_skipped(self):
        for program, loop in product(BUILDS, ("deadlines", "file")):
            with self.subTest(program=program.name, loop=loop):
                self.emulated(2, program, loop, options=IGNORE, timeout=60)

    def test_ranks_that_count_their_polls_seldom_switch(self):
        # A message takes 20 probes' time.
        self.assertLess(emurun(8, *IGNORE, LOOPS, "vain", folder=self.folder).summary["switches"], 8 * 80_000 / 10)

    def test_an_endless_spin_is_a_deadlock(self):
        self.emulated(2, LOOPS, "forever", options=IGNORE, status=1, check=self.says("(?s)deadlock.*MPI_Iprobe"))

    def test_short_bursts_are_charged_and_scaled(self):
        self.assert_measures(0.25, partial(self.figure, 1, 0.5, "bursts"), 2)

    def test_large_local_array(self):
        self.each_way(2, LOOPS, "array")

    def test_recursion_names_rank_size_and_option(self):
        check = self.says("(?s)rank 3 on node-3.*1024 KiB.*--stack-size")
        self.emulated(4, LOOPS, "recursion", options=["--stack-size", "1M"], status=139, check=check)

    def test_many_stacks_are_guarded_on_any_kernel(self):
        for preload in ({}, {"LD_PRELOAD": str(PROGRAMS / "libold-kernel.so")}):
            run = emurun(40_000, LOOPS, "recursion", folder=self.folder, status=139, environment=ENVIRONMENT | preload)
            self.assertRegex(run.stderr, "rank 3 .* overflowed")

    def test_a_fault_names_rank_host_and_time_and_keeps_output(self):
        def check(run, _):
            self.assertRegex(run.stderr, "rank 1 on node-1, at 2 s .*SIGSEGV")
            self.assertIn("last words", run.stdout)

        self.emulated(2, LOOPS, "fault", options=IGNORE, status=139, check=check)
