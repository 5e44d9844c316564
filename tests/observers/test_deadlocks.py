"""What a run says when no rank can go on."""

import subprocess

from marks import line

from support import BUILD
from support.runs import EMURUN, TestInFolder, emurun

PROGRAMS = BUILD / "tests"
DEADLOCKS = PROGRAMS / "deadlocks"
IGNORE = ("--compute", "ignore")


def at(function, mark):
    return f"at {function} ({line('deadlocks.c', mark)})"


class Reports(TestInFolder):
    def says(self, ranks, command, *phrases):
        run = emurun(ranks, *IGNORE, *command, folder=self.folder, status=1)
        self.assertEqual(run.summary["outcome"], "deadlock")
        for phrase in phrases:
            self.assertIn(phrase, run.stderr)
        return run.stderr

    def case(self, ranks, name, *phrases):
        return self.says(ranks, [DEADLOCKS, name], *phrases)


class Blocked(Reports):
    def test_two_sends_finish_under_the_threshold_and_deadlock_at_it(self):
        emurun(2, DEADLOCKS, "exchange", 65535, folder=self.folder)
        for privatization in ("mmap", "dlopen"):
            self.says(
                2,
                ["--privatize", privatization, DEADLOCKS, "exchange", 65536],
                f"in MPI_Send: rank 0 1, {at('main', 'send')}",
                "rank 1: send of 65536 bytes to rank 0, tag 7",
                "ranks 0 (MPI_Send) and 1 (MPI_Send) wait for each other",
                "the rendezvous threshold is 65536",
            )

    def test_synchronous_sends_are_given_as_the_reason(self):
        self.says(2, ["--synchronous-sends", DEADLOCKS, "exchange", 8], "With --synchronous-sends, a send of any size")

    def test_without_debug_information_or_position_independence(self):
        report = self.says(2, [PROGRAMS / "deadlocks-bare", "exchange", 65536], "Compile with -g")
        self.assertRegex(report, r"at main\+0x\w+ \(deadlocks-bare\+0x4\w{5}\)")

    def test_fortran_wrappers_are_skipped(self):
        for privatization in ("mmap", "dlopen"):
            command = ["--privatize", privatization, PROGRAMS / "mistakes-f90", "deadlock"]
            self.says(2, command, f"({line('mistakes.f90', 'receive')})", "receive from rank 0, tag 5")

    def test_each_call_gives_its_peer_and_tag(self):
        self.case(8, "probe", at("main", "probe"), "from rank-1 mod 8, tag 6", "with tag 5, but asks for tag 6")
        self.case(8, "sendrecv", "in MPI_Sendrecv: rank 0-7", "receive from rank-1 mod 8, tag 2")
        self.case(8, "waitany", "in MPI_Waitany: rank 0-7", "tag 3; 1 more unmatched")

    def test_the_rank_that_will_not_send_is_the_cause(self):
        self.case(8, "ended", "receive from rank 2, any tag", "waits for rank 2, which has ended")
        self.case(8, "any", "rank 0 waits for a message from any rank", at("main", "finalize"))

    def test_collectives_name_who_has_not_come(self):
        self.case(8, "ibarrier", "non-blocking collective: rank 2 has not come", "rank 2, which is in MPI_Finalize")
        self.case(8, "dup", "in MPI_Comm_dup: rank 0 1 3-7", "rank 2 has not come")
        self.case(8, "inter", "in MPI_Barrier: rank 0-2 4-7", "rank 3 has not come, on an intercommunicator")
        self.case(8, "win-fence", "in MPI_Win_fence: rank 0 2-7", "rank 1 has not come")

    def test_peers_are_world_ranks_and_the_communicator_is_named(self):
        # The row is 7 6 5 4.
        self.case(8, "rows", 'receive from rank 7, tag 3, on "row"', 'rank 5 has not come, on "row"')

    def test_a_lock_that_is_never_granted(self):
        self.case(8, "win-lock", f"in MPI_Win_lock: rank 1-7 (7 ranks), {at('windows', 'lock')}")


class Crowds(Reports):
    def fits_a_screen(self, name, *phrases):
        lines = self.case(6006, name, *phrases).splitlines()
        self.assertLessEqual(len(lines), 24)
        self.assertLessEqual(max(map(len, lines)), 120)

    def test_a_ring(self):
        self.fits_a_screen("ring", "from rank-1 mod 6006, tag 7 (rank 17: tag 8)", "a cycle of 6006 ranks")

    def test_one_wrong_tag(self):
        self.fits_a_screen(
            "halo",
            f"in MPI_Waitall: rank 18-21, {at('halo', 'halo')}",
            "ranks 18-21 have not come",
            "Rank 18 has a message from rank 17 with tag 99, but asks for tag 1.",
        )

    def test_one_rank_misses_a_barrier(self):
        self.fits_a_screen("barrier", "rank 5 has not come", "ranks 5 (MPI_Recv) and 6 (MPI_Barrier) wait for each")

    def test_the_culprit_stays_when_places_are_left_out(self):
        self.fits_a_screen(
            "scattered", at("scattered", "last"), "rank 6005 (MPI_Ssend) waits for itself", "more places"
        )


class Polling(Reports):
    def test_loops_that_change_nothing_are_certain(self):
        self.case(4, "poll-probe", "no rank can go on", at("probe", "iprobe"), "from rank-1 mod 4, tag 4")
        for name in ("poll-test", "poll-sleep"):
            self.case(4, name, "no rank can go on", f"polling in MPI_Test: rank 0-3, {at('polling', 'test')}")

    def test_loops_that_read_the_clock_are_a_judgement(self):
        self.case(4, "poll-clock", "This is a judgement", "polling in MPI_Test: rank 0-3", "a cycle of 4 ranks")
        self.case(4, "poll-mixed", "This is a judgement", "polling in MPI_Test: rank 0,", "in MPI_Recv: rank 1-3")

    def test_one_rank_reads_the_clock_among_thousands_that_are_blocked(self):
        report = self.case(6006, "poll-mixed", "This is a judgement", "in MPI_Recv: rank 1-6005")
        self.assertNotIn("inf s", report)

    def test_a_loop_that_counts_is_described_and_goes_on(self):
        command = [EMURUN, "-np", "2", *IGNORE, DEADLOCKS, "poll-count"]
        process = self.enterContext(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.addCleanup(process.kill)
        self.assertTrue(any("it may yet end, and the run goes on" in line for line in process.stderr))
        self.assertIn("polling in MPI_Test: rank 0 1", process.stderr.readline())
        process.terminate()
        self.assertIn("interrupted after", process.stderr.read())

    def test_stop_at_suspends_judgement(self):
        run = emurun(4, *IGNORE, "--stop-at", "1e9", DEADLOCKS, "poll-clock", folder=self.folder)
        self.assertEqual(run.summary["outcome"], "stopped")

    def test_loops_that_end_keep_their_time(self):
        # A test costs 100 ns.
        for name, seconds in (("until-deadline", 86400), ("until-count", 0.05), ("until-woken", 1e8)):
            run = emurun(2, *IGNORE, DEADLOCKS, name, folder=self.folder)
            self.assert_within(0.002, run.summary["simulated_seconds"], seconds, name)
