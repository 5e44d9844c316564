"""What libc and the processor keep for a process belongs to each rank."""

from support import BUILD
from support.runs import emurun, mpiexec
from support.ways import TestEachWay

STATE = BUILD / "tests/state"
STOP = BUILD / "tests/stop"


def lines_by_rank(result):
    return sorted(result.stdout.splitlines(), key=lambda line: line.split()[0])


class ProcessState(TestEachWay):
    def prints(self, lines):
        return lambda result, _: self.assertEqual(lines_by_rank(result), lines)

    def test_each_rank_keeps_its_own(self):
        for case in ("statics", "environment", "folders", "locales", "arithmetic", "identity", "signals", "children"):
            with self.subTest(case):
                self.each_way(3, STATE, case, timeout=20)

    def test_errno_survives_a_call(self):
        # The real MPICH makes system calls, and so does not promise this.
        self.emulated(3, STATE, "errno")

    def test_results_are_those_of_the_real_libc(self):
        for case in ("generators", "options"):
            with self.subTest(case):
                expected = lines_by_rank(mpiexec(3, STATE, case, folder=self.folder, timeout=20))
                self.assertGreater(len(expected), 20)
                self.emulated(3, STATE, case, check=self.prints(expected), timeout=20)

    def test_arguments_arrive_untouched(self):
        self.each_way(3, STATE, "arguments", "--help", "-np", "", "a  b\né")

    def test_floating_point_modes_do_not_move_the_clock(self):
        usual, unusual = (
            emurun(3, "--compute", "ignore", STATE, "clock", *modes, folder=self.folder) for modes in ([], ["upward"])
        )
        self.assertEqual(len(lines_by_rank(usual)), 3)
        self.assertEqual(lines_by_rank(unusual), lines_by_rank(usual))

    def test_each_kind_of_exit_ends_one_rank(self):
        in_order = ["thread_local", "on_exit", "atexit", "destructor"]
        said = {0: in_order, 1: ["quick"], 4: in_order, 5: in_order}
        expected = [f"{rank} {word}" for rank, words in said.items() for word in words]
        # MPICH 4.3 takes leave of mpiexec in a handler of exit(), so the other kinds would pass for crashes.
        self.each_way(6, STATE, "ending", mpiexec_options=["-disable-auto-cleanup"], check=self.prints(expected))

    def test_fortran_stop_ends_one_rank(self):
        self.each_way(3, STOP, check=self.prints(["0", "1", "2"]))

    def test_exec_by_a_rank_stops_the_run(self):
        self.assertIn("calls exec to become 'true'", emurun(2, STATE, "exec", folder=self.folder, status=1).stderr)

    def test_a_program_inside_wrappers_is_emulated(self):
        script = self.folder / "run.sh"
        script.write_text(f'#!/bin/sh\necho $(echo 9 before)\nenv A=b timeout 20 "{STATE}" clock\n')
        script.chmod(0o755)
        result = emurun(3, script, folder=self.folder)
        self.assertEqual([line.split()[0] for line in lines_by_rank(result)], ["0", "1", "2", "9", "9", "9"])
        self.assertEqual(result.summary["ranks"], 3)
