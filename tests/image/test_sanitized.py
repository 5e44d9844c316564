"""Programs that are built with AddressSanitizer: correct ones run, and a mistake is reported with its rank and line."""

import functools
import tempfile
import unittest
from pathlib import Path

from support.runs import ENVIRONMENT, TestInFolder, emurun, mpiexec, run

HERE = Path(__file__).resolve().parent
COMPILERS = {".c": "mpicc.mpich", ".cpp": "mpicxx.mpich", ".f90": "mpifort.mpich"}
NO_OPTIONS = {name: value for name, value in ENVIRONMENT.items() if name != "ASAN_OPTIONS"}


@functools.cache
def built(source, flags="-fsanitize=address"):
    folder = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    run([COMPILERS[Path(source).suffix], "-g", "-w", *flags.split(), HERE / source, "-o", "program"], folder)
    return folder / "program"


def place(source, remark):
    """Of the line that ends with that comment."""
    lines = enumerate((HERE / source).read_text().splitlines(), 1)
    (number,) = [number for number, line in lines if line.endswith((f"// {remark}", f"! {remark}"))]
    return f"{source}:{number}"


class Sanitized(TestInFolder):
    def emulate(self, *command, options=None, status=0):
        environment = NO_OPTIONS | ({"ASAN_OPTIONS": options} if options else {})
        return emurun(3, *command, folder=self.folder, environment=environment, status=status, timeout=60)


class Correct(Sanitized):
    def assert_clean(self, result, ending):
        self.assertCountEqual(result.stdout.splitlines(), [f"rank {rank} has {ending}" for rank in range(3)], result)
        self.assertRegex(result.stderr, r"\A(emurun: .*\n)+\Z")
        self.assertEqual(sum("AddressSanitizer" in warning for warning in result.summary["warnings"]), 1)

    def test_c(self):
        for flags in ["-fsanitize=address", "-fsanitize=address,undefined -O2 -no-pie"]:
            for compute in ["measure", "ignore"]:
                with self.subTest(flags=flags, compute=compute):
                    self.assert_clean(self.emulate("--compute", compute, built("sanitized.c", flags)), "no options")

    def test_constructors_and_exceptions(self):
        self.assert_clean(self.emulate(built("sanitized.cpp")), "3 words")

    def test_fortran(self):
        self.assertEqual(self.emulate(built("sanitized.f90")).stdout, "sum 3\n" * 3)

    def test_the_users_options_stay(self):
        options = "detect_leaks=1:detect_stack_use_after_return=1:check_initialization_order=1"
        self.assert_clean(self.emulate(built("sanitized.c"), options=options), options)
        self.assert_clean(self.emulate(built("sanitized.cpp"), options=options), "3 words")

    def test_through_a_wrapper(self):
        self.assert_clean(self.emulate("env", "ASAN_OPTIONS=redzone=64", built("sanitized.c")), "redzone=64")

    def test_sleeps_are_simulated(self):
        self.assert_within(0.01, self.emulate(built("sanitized.c"), "sleep").summary["simulated_seconds"], 1000)

    def test_under_mpich(self):
        # MPICH leaks, and so does the example.
        environment = NO_OPTIONS | {"ASAN_OPTIONS": "detect_leaks=0"}
        for source in ["sanitized.c", "sanitized.cpp"]:
            result = mpiexec(3, "env", "-u", "LD_PRELOAD", built(source), folder=self.folder, environment=environment)
            self.assertEqual(len(result.stdout.splitlines()), 3, result)


class Mistakes(Sanitized):
    def report(self, source, mistake, options=None, status=1):
        result = self.emulate(built(source), mistake, options=options, status=status)
        self.assertEqual(result.summary["outcome"], "aborted")
        return result.stderr

    def assert_reported(self, report, kind, line, culprit="rank 1 on"):
        self.assertIn(f"emurun: AddressSanitizer reports an error in {culprit}", report)
        self.assertIn(f"ERROR: AddressSanitizer: {kind}", report)
        self.assertIn(line, report)

    def test_in_c(self):
        for mistake, kind in {
            "heap": "heap-buffer-overflow",
            "libc": "heap-buffer-overflow",
            "freed": "heap-use-after-free",
            "twice": "attempting double-free",
            "stack": "stack-buffer-overflow",
            "thread": "stack-buffer-overflow",
            "global": "global-buffer-overflow",
            "large": "global-buffer-overflow",
        }.items():
            with self.subTest(mistake):
                self.assert_reported(self.report("sanitized.c", mistake), kind, place("sanitized.c", mistake))

    def test_the_allocation_and_the_variable_are_named(self):
        self.assertIn(place("sanitized.c", "allocation"), self.report("sanitized.c", "freed"))
        self.assertRegex(self.report("sanitized.c", "stack"), "'local'.* overflows this variable")

    def test_use_after_return(self):
        report = self.report("sanitized.c", "returned", "detect_stack_use_after_return=1")
        self.assert_reported(report, "stack-use-after-return", place("sanitized.c", "returned"))

    def test_in_other_languages(self):
        for source, kind, remark in [
            ("sanitized.cpp", "heap-use-after-free", "deleted"),
            ("sanitized.f90", "heap-buffer-overflow", "beyond"),
        ]:
            with self.subTest(source):
                self.assert_reported(self.report(source, "err"), kind, place(source, remark))

    def test_buffers_given_to_mpi(self):
        for mistake, kind, remark in [
            ("mpi-send", "heap-buffer-overflow", "mpi-send"),
            ("mpi-receive", "heap-buffer-overflow", "wait"),
            ("mpi-global", "global-buffer-overflow", "wait"),
            ("mpi-freed", "heap-use-after-free", "wait"),
        ]:
            with self.subTest(mistake):
                report = self.report("sanitized.c", mistake)
                self.assert_reported(report, kind, place("sanitized.c", remark), "a buffer that rank 1 on")

    def test_the_user_chooses_the_ending(self):
        self.report("sanitized.c", "heap", "exitcode=23", status=23)
        self.report("sanitized.c", "heap", "abort_on_error=1", status=134)

    def test_a_child_dies_alone(self):
        result = self.emulate(built("sanitized.c"), "child")
        self.assert_reported(result.stderr, "heap-buffer-overflow", place("sanitized.c", "child"), "a child of rank 1")
        self.assertIn("the child ended with 1\n", result.stdout)


class Refusals(Sanitized):
    def test_options(self):
        for *options, remedy in [
            ("--fold-above", "1MiB", "without --fold-above"),
            ("--advise", "advice.toml", "Leave that option out"),
            ("--privatize", "dlopen", "Use --privatize mmap"),
        ]:
            with self.subTest(options):
                self.assertIn(remedy, self.emulate(*options, built("sanitized.c"), status=2).stderr)

    def test_other_runtimes(self):
        for flags, cause in {
            "-fsanitize=address -static-libasan": "statically linked",
            "-fsanitize=thread": "ThreadSanitizer, which cannot",
            "-fsanitize=thread -static-libtsan": "ThreadSanitizer, which cannot",
            "-fsanitize=leak": "LeakSanitizer, which cannot",
        }.items():
            for wrapper in [[], ["env"]]:
                with self.subTest(flags=flags, wrapper=wrapper):
                    self.assertIn(cause, self.emulate(*wrapper, built("ranks.c", flags), status=2).stderr)
