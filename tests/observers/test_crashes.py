"""What a run says when a rank crashes, and what gdb can see."""

import signal

from marks import line

from support import BUILD
from support.runs import emurun
from support.ways import TestEachWay

PROGRAMS = BUILD / "tests"
CRASHES = PROGRAMS / "crashes"
WHO = "rank 3 on node-3, at 2 s of simulated time,"


def frame(function, mark):
    return f"  in {function} ({line('crashes.cpp', mark)})\n"


def callers(mark):
    return frame("solver::step(int)", mark) + frame("main", "main")


class Crashes(TestEachWay):
    def says(self, command, status, *phrases, options=()):
        def check(run, _):
            for phrase in phrases:
                self.assertIn(phrase, run.stderr)
            self.assertLess(len(run.stderr.splitlines()), 24)

        self.emulated(4, *command, options=["--compute", "ignore", *options], status=status, check=check)

    def crash(self, how, number, *phrases):
        self.says([CRASHES, how], 128 + number, f"{WHO} crashed with {number.name}", *phrases)

    def test_a_fault_shows_inlined_functions_too(self):
        self.crash("null", signal.SIGSEGV, frame("store", "store") + callers("step"))

    def test_other_faults(self):
        self.crash("divide", signal.SIGFPE, frame("main", "main"))
        self.crash("trap", signal.SIGILL, frame("main", "main"))
        self.crash("call", signal.SIGSEGV, callers("call"))

    def test_assertions_and_uncaught_exceptions(self):
        self.crash("assert", signal.SIGABRT, "in __assert_fail (libc.so.6)\n" + callers("assert"))
        self.crash("throw", signal.SIGABRT, "no pivot", callers("throw"))

    def test_unbounded_recursion_names_the_rank_the_size_and_the_option(self):
        phrases = (f"{WHO} overflowed its stack of 1024 KiB", "Raise --stack-size", "those 2 frames")
        frames = (frame("ping(int)", "ping"), frame("pong(int)", "pong"), frame("main", "main"))
        self.says([CRASHES, "recursion"], 139, *phrases, *frames, options=["--stack-size", "1M"])

    def test_the_report_survives_damage(self):
        self.crash("stack", signal.SIGSEGV, frame("store", "store"), "may have been overwritten")
        self.crash("heap", signal.SIGSEGV, "crashes+0x", "too damaged")

    def test_a_bad_buffer_names_its_call_whichever_rank_copies(self):
        self.says([CRASHES, "buffer", 3], 139, "rank 3 on node-3", "  in MPI_Recv\n" + frame("main", "receive"))
        receive = f"That rank is in MPI_Recv, at main ({line('crashes.cpp', 'receive')})"
        self.says([CRASHES, "buffer", 0], 139, "131072 bytes that rank 3 gave", receive)

    def test_fortran(self):
        for how, status, cause in (("bounds", 2, "a Fortran runtime error"), ("divide", 136, "SIGFPE")):
            where = f"in MAIN__ ({line('mistakes.f90', how)})"
            self.says([PROGRAMS / "mistakes-f90", how], status, "rank 3 on node-3", f"crashed with {cause}", where)
        self.assertNotIn("crashed", emurun(4, PROGRAMS / "mistakes-f90", "stop", folder=self.folder, status=4).stderr)

    def test_a_fortran_error_on_every_rank_is_no_prediction(self):
        result = emurun(4, PROGRAMS / "mistakes-f90", "input", folder=self.folder, status=2)
        self.assertEqual(result.summary["outcome"], "aborted")


class Debugger(TestEachWay):
    def gdb(self, commands, *program):
        script = [word for command in ("start", *commands) for word in ("-ex", command)]
        return emurun(4, "gdb", "-nx", "-batch", *script, "--args", *program, folder=self.folder).stdout

    def test_one_rank_at_a_line_then_another_in_the_deadlock(self):
        receive = line("deadlocks.c", "receive")
        look = ["continue", "backtrace -past-main", "print own_global"]
        commands = [f"break {receive} if (int) emurun_rank == 2", "break emurun_deadlock if (int) emurun_rank == 1"]
        # The program has so many variables that without gdb each rank would run a copy of it.
        output = self.gdb([*commands, *look, *look], PROGRAMS / "deadlocks", "ring")
        self.assertRegex(output, rf"(?s)#0 .*{receive}.*\$1 = 102.*PMPI_Recv.*{receive}.* in main .*\$2 = 101")
        self.assertRegex(output, r"emu_start_context.*\n\$1")
        self.assertNotIn("corrupt", output)

    def test_it_stops_at_a_crash(self):
        output = self.gdb(["continue", "backtrace", "print (int) emurun_rank"], CRASHES, "null")
        self.assertRegex(output, rf"(?s)SIGSEGV.*{line('crashes.cpp', 'store')}.*solver::step.*\$1 = 3")
