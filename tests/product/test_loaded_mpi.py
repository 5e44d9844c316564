"""Programs that load MPI after they have started: in C, and in Python with Debian's mpi4py and NumPy."""

import os
import shlex
import textwrap
from pathlib import Path

from support import BUILD
from support.runs import EMURUN, ENVIRONMENT, Run, TestInFolder, emurun, run

HERE = Path(__file__).resolve().parent
LOADER = BUILD / "tests/loads_mpi"
PYTHON = "/usr/bin/python3"
REAL_LIBRARIES = "/usr/lib/x86_64-linux-gnu"
LOAD = "from mpi4py import MPI\nworld = MPI.COMM_WORLD\n"
GREET = LOAD + "print(world.rank, 'of', world.size)\n"
GREETINGS = ["0 of 3", "1 of 3", "2 of 3"]


class LoadedMpi(TestInFolder):
    def write(self, name: str, *parts: str) -> Path:
        file = self.folder / name
        file.write_text("".join(map(textwrap.dedent, parts)))
        file.chmod(0o755)
        return file

    def in_shell(self, pattern: str, *command: str | Path) -> Run:
        """The pattern has {} for emurun's command line."""
        line = shlex.join(map(str, [EMURUN, "-np", 3, "--compute", "ignore", *command]))
        return run(["sh", "-c", pattern.format(line)], self.folder)

    def python(self, *parts: str, **expectations: object) -> Run:
        script = self.write("script.py", *parts)
        return emurun(3, "--compute", "ignore", PYTHON, script, folder=self.folder, **expectations)

    def assert_lines(self, result: Run, *expected: str) -> None:
        self.assertCountEqual(result.stdout.splitlines(), expected, result)


class InC(LoadedMpi):
    def check(self, library: str | Path, pattern: str = "echo word | {}") -> None:
        log = self.write("log", "before\n")
        result = self.in_shell(pattern, LOADER, library)
        ranks = ["rank 0 sum 3 read word", "rank 1 sum 3 read nothing", "rank 2 sum 3 read nothing"]
        self.assert_lines(result, *["early"] * 3, *ranks)
        self.assertEqual(log.read_text(), "before\n" + "started\n" * 3)
        self.assertNotIn("warning", result.stderr)

    def plugin(self, compiler: str, *flags: str) -> Path:
        run([compiler, "-shared", "-fPIC", "-o", "plugin.so", HERE / "mpi_plugin.c", *flags], self.folder)
        return self.folder / "plugin.so"

    def test_mpich_under_any_of_its_names(self) -> None:
        for library in ("libmpich.so.12", "libmpich.so", "libmpi.so.12", f"{REAL_LIBRARIES}/libmpich.so.12"):
            with self.subTest(library):
                self.check(library)

    def test_input_from_a_file(self) -> None:
        self.write("input", "word\n")
        self.check("libmpich.so.12", "{} < input")

    def test_a_plugin_whose_search_path_leads_to_the_real_library(self) -> None:
        for compiler in ("mpicc.mpich", "mpicc.openmpi"):
            with self.subTest(compiler):
                self.check(self.plugin(compiler, f"-Wl,--disable-new-dtags,-rpath,{REAL_LIBRARIES}"))

    def test_an_unknown_library_is_refused(self) -> None:
        self.write("other.c", "int MPI_Init() { return 0; } int PMPI_Init() { return 0; }")
        run(["cc", "-shared", "-fPIC", "-o", "libother.so", "other.c"], self.folder)
        result = emurun(3, LOADER, "./libother.so", folder=self.folder, status=2)
        self.assertIn("the real MPI library ./libother.so", result.stderr)


class InPython(LoadedMpi):
    def test_each_rank_has_its_own_interpreter_and_numpy(self) -> None:
        script = self.write(
            "script.py",
            LOAD,
            """
            import numpy
            numpy.random.seed(world.rank)
            numpy.seterr(divide="raise" if world.rank else "ignore")
            own, total = numpy.full((50, 50), world.rank + 1.0), numpy.empty((50, 50))
            world.Allreduce(own @ own, total)
            assert numpy.random.random() == numpy.random.RandomState(world.rank).random()
            print(world.rank, total[7, 9], numpy.geterr()["divide"], world.allgather(str(world.rank)))
            """,
        )
        lines = [f"{rank} 700.0 {'raise' if rank else 'ignore'} ['0', '1', '2']" for rank in range(3)]
        for way in ("auto", "mmap"):
            with self.subTest(way):
                self.assert_lines(emurun(3, "--privatize", way, PYTHON, script, folder=self.folder), *lines)

    def test_ways_to_start(self) -> None:
        script = self.write("script.py", f"#!{PYTHON}\n", GREET)
        run([PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", "venv"], self.folder)
        in_venv = ["venv/bin/python", "-c", f"import sys; assert sys.prefix.endswith('venv')\n{GREET}"]
        for command in ([script], [PYTHON, "-m", "mpi4py", script], in_venv, ["env", "timeout", "100", script]):
            with self.subTest(command):
                self.assert_lines(emurun(3, "--compute", "ignore", *command, folder=self.folder), *GREETINGS)

    def test_an_exception_ends_the_run(self) -> None:
        script = self.write("script.py", LOAD, "assert world.rank != 1\nworld.Barrier()\n")
        result = emurun(3, PYTHON, "-m", "mpi4py", script, folder=self.folder, status=1)
        self.assertIn("AssertionError", result.stderr)
        self.assertEqual(result.summary["outcome"], "aborted")

    def test_frequent_waits_are_doubted(self) -> None:
        for pause, is_doubted in [(0, True), (0.01, False)]:
            loop = f"import time\nfor _ in range(200):\n    world.Barrier()\n    if {pause}: time.sleep({pause})\n"
            result = emurun(2, PYTHON, self.write("script.py", LOAD, loop), folder=self.folder)
            self.assertEqual("after each wait" in str(result.summary["warnings"]), is_doubted, result)

    def test_a_product_is_modelled(self) -> None:
        script = self.write(
            "script.py",
            LOAD,
            """
            import numpy
            matrix = numpy.ones((1000, 1000))
            start = MPI.Wtime()
            matrix @ numpy.ones((1000, 500))
            print(round(MPI.Wtime() - start, 4))
            """,
        )
        model = ["--compute", "ignore", "--kernels", "model", "--set", "kernels.dgemm.0.per_mnk=1ns"]
        self.assert_lines(emurun(2, *model, PYTHON, script, folder=self.folder), "0.5", "0.5")


class BeforeMpi(LoadedMpi):
    def test_ranks_see_the_simulated_machine_and_start_afresh(self) -> None:
        (self.folder / "inner").mkdir()
        before = """
            import os, socket, time
            host, year = socket.gethostname(), time.gmtime().tm_year
            os.chdir("inner")
            os.environ["COUNT"] = os.environ.get("COUNT", "") + "x"
            output = os.dup(1)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            """
        after = """
            os.dup2(output, 1)
            own = [name for name in os.environ if name in ("EMURUN_RESTARTED", "EMURUN_SPEC")]
            print(host == MPI.Get_processor_name(), year, os.environ["COUNT"], own)
            """
        self.assert_lines(self.python(before, LOAD, after), *["True 2020 x []"] * 3)

    def test_files_are_changed_once_for_each_rank(self) -> None:
        before = """
            import os, tempfile
            if not os.path.exists("made"):
                os.mkdir("made")
                open("made/first", "x").close()
                print("made")
            tempfile.mkdtemp(dir="made")
            with open("log", "a") as log:
                log.write("x")
            """
        result = self.python(before, LOAD)
        self.assert_lines(result, "made")
        self.assertEqual(len(os.listdir(self.folder / "made")), 1 + 3)
        self.assertEqual((self.folder / "log").read_text(), "xxx")
        self.assertNotIn("warning", result.stderr)

    def test_output_and_input_are_neither_repeated_nor_lost(self) -> None:
        before = """
            import os, sys
            os.write(1, b"whole\\nhalf")
            os.write(2, b"error\\n")
            print("buffered")
            first = os.read(0, 3)
            """
        script = self.write("script.py", before, LOAD, "print(first, os.read(0, 9)); sys.stdout.flush()")
        result = self.in_shell("printf abcdef | PYTHONUNBUFFERED= {}", PYTHON, script)
        # Another rank's line may cut the one that had begun.
        result.stdout = result.stdout.replace("halfbuffered", "half\nbuffered")
        self.assert_lines(result, *["whole", "half", "buffered"] * 3, "b'abc' b'def'", "b'' b''", "b'' b''")
        self.assertEqual(result.stderr.count("error\n"), 3)

    def test_what_cannot_be_undone_is_said_and_can_be_avoided(self) -> None:
        before = "import os\nos.system('echo x >> log')\n"
        self.assertRegex(self.python(before, LOAD).stderr, "warning: .*started a child.*EMURUN_LOADS_MPI=python3")
        (self.folder / "log").unlink()
        result = self.python(before, LOAD, environment=ENVIRONMENT | {"EMURUN_LOADS_MPI": "python3"})
        self.assertNotIn("warning", result.stderr)
        self.assertEqual((self.folder / "log").read_text(), "x\n" * 3)

    def test_the_only_copy_of_a_file_is_kept(self) -> None:
        for loss in (
            "os.remove('input')",
            "open('input', 'w').close()",
            "open('input', 'r+').write('lost')",
            "os.truncate('input', 0)",
            "open('new', 'w').close(); os.replace('new', 'input')",
            "os.system('rm input')",
        ):
            with self.subTest(loss):
                self.write("input", "data")
                (self.folder / "copy").unlink(missing_ok=True)
                before = f"import os, shutil\nif not os.path.exists('copy'): shutil.copy('input', 'copy'); {loss}\n"
                self.assertRegex(self.python(before, LOAD).stderr, "warning: .*created .*/copy")
                self.assertEqual((self.folder / "copy").read_text(), "data")

    def test_what_another_process_appended_is_kept(self) -> None:
        before = "import os\nwith open('log', 'a') as log: log.write('a')\nos.system('printf b >> log')\n"
        self.assertRegex(self.python(before, LOAD).stderr, "warning: .*created .*/log")
        self.assertEqual((self.folder / "log").read_text(), "ab" * 4)


class Wrappers(LoadedMpi):
    START = f"import subprocess\nsubprocess.run([{PYTHON!r}, '-c', {GREET!r}], check=True)\n"

    def test_one_in_python_stays_a_wrapper_even_if_it_loads_the_library(self) -> None:
        result = self.python("import ctypes\nctypes.CDLL('libmpi.so.40')\nprint('wrapper')\n", self.START)
        self.assert_lines(result, *["wrapper"] * 3, *GREETINGS)

    def test_a_script_without_mpi_simulates_nothing(self) -> None:
        result = self.python("print('alone')", status=2)
        self.assert_lines(result, "alone")
        self.assertIn("nothing was simulated", result.stderr)

    def test_one_that_goes_on_to_call_mpi_is_stopped(self) -> None:
        result = self.python(self.START, GREET, status=2)
        self.assert_lines(result, *GREETINGS)
        self.assertIn("has started an MPI program", result.stderr)

    def test_a_forked_child_that_calls_mpi_is_stopped(self) -> None:
        fork = "import os, sys\nif os.fork(): sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))\n"
        self.assertIn("a forked child of python3", self.python(fork, GREET, status=2).stderr)
