"""Which binaries emurun accepts, however they are linked and started, and what it says of the others."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from support import BUILD
from support.runs import EMURUN, ENVIRONMENT, TestInFolder, emurun, mpiexec, run

HERE = Path(__file__).resolve().parent
RANKS = [f"rank {rank} of 3" for rank in range(3)]
COUNTS = [f"rank {rank} counted {rank + 1}" for rank in range(3)]
HEADERS = subprocess.check_output(["pkg-config", "--variable=includedir", "mpich"], text=True).strip()
STARTS = ("MPI_Init", "mpi_init_")
CC = os.environ.get("CC", "gcc")  # for a program on the libc that emurun is built for
MPICH = BUILD / "tests/mpich"
LIBRARIES = (MPICH / "libmpich.so").readlink().parent
BARE = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("LD_")}


class Binaries(TestInFolder):
    def build(self, name, *words, compiler="gcc"):
        linker = ["-L.", "-Wl,-rpath,$ORIGIN", "-Wl,--no-as-needed", "-Wl,--allow-shlib-undefined"]
        # The system may have another MPICH, which the compiler and the loader would find first.
        linker += [f"-L{MPICH}", f"-Wl,--enable-new-dtags,-rpath,{LIBRARIES}"]
        run([compiler, "-w", f"-I{HEADERS}", *linker, "-o", name, *words], self.folder)
        return self.folder / name

    def write(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)
        return self.folder / name

    def stub(self, soname, source=""):
        return self.build(soname, "-shared", "-fPIC", f"-Wl,-soname,{soname}", self.write("stub.c", source))

    def script(self, command):
        return self.write("wrapper", f"#!/bin/sh\n{command}\n")

    def emulate(self, *command, **expectations):
        result = emurun(3, *command, folder=self.folder, **expectations)
        self.assertRegex(result.stderr, r"\A(emurun: .*\n)+\Z")
        return result

    def assert_lines(self, result, *expected):
        self.assertCountEqual(result.stdout.splitlines(), expected, result)


class OtherNames(Binaries):
    def with_other_names(self, source, compiler, *sonames, last=()):
        """The libraries are gone by the time it runs."""
        stubs = [self.stub(soname) for soname in sonames]
        self.build("main.o", "-c", "-fPIC", HERE / source, compiler=compiler)
        imports = run(["nm", "-u", "--format=just-symbols", "main.o"], self.folder).stdout.split()
        definitions = "".join(f"void {name}(void) {{}}\n" for name in imports if "mpi" in name.lower())
        self.stub(sonames[0], definitions)
        program = self.build("program", "main.o", *stubs, *last, compiler=compiler)
        for stub in stubs:
            stub.unlink()
        return program

    def test_each_language(self):
        for source, compiler, *bindings in [
            ("ranks.c", "gcc"),
            ("ranks.f90", "gfortran", "libmpifort.so.12"),
            ("ranks.cpp", "g++", "libmpicxx.so.12"),
        ]:
            program = self.with_other_names(source, compiler, *bindings, "libmpi.so.12")
            for way in ("mmap", "dlopen"):
                with self.subTest(source, way=way):
                    self.assert_lines(self.emulate("--privatize", way, program), *RANKS)

    def test_a_stub_for_serial_runs_that_is_linked_after_mpi(self):
        serial = self.stub("libserial.so", "".join(f"int {name}() {{ __builtin_trap(); }}" for name in STARTS))
        for source, compiler, *bindings in [("ranks.c", "gcc"), ("ranks.f90", "gfortran", "libmpifort.so.12")]:
            with self.subTest(source):
                program = self.with_other_names(source, compiler, *bindings, "libmpi.so.12", last=[serial])
                self.assert_lines(self.emulate(program), *RANKS)

    def test_the_names_of_cray(self):
        program = self.with_other_names("ranks.f90", "gfortran", "libmpifort_gnu_91.so.12", "libmpi_gnu_91.so.12")
        self.assert_lines(self.emulate(program), *RANKS)
        # A name that emurun has no file for is the real library's, which is then passed over.
        real = self.stub("libmpi_gnu_150.so.12", "int MPI_Init() { __builtin_trap(); }")
        program = self.build("program", HERE / "ranks.c", real, "-Wl,--unresolved-symbols=ignore-all", "-lmpich")
        self.assert_lines(self.emulate(program), *RANKS)

    def test_once_installed_in_an_awkward_folder(self):
        program = self.with_other_names("ranks.f90", "gfortran", "libmpifort.so.12", "libmpi.so.12")
        run(["meson", "install", "--no-rebuild", "--destdir", self.folder / "staged"], BUILD)
        moved = (self.folder / "staged").rename(self.folder / "my tools: new")
        self.assert_lines(run([next(moved.glob("**/bin/emurun")), "-np", 3, program], self.folder), *RANKS)

    def test_the_environment_is_the_users(self):
        program = self.with_other_names("ranks.c", "gcc", "libmpi.so.12")
        names = ["LD_LIBRARY_PATH", "LD_PRELOAD", "EMURUN_SPEC"]
        for given in ({}, {"LD_LIBRARY_PATH": ""}, {"LD_LIBRARY_PATH": "/a::/b", "LD_PRELOAD": "libm.so.6"}):
            result = self.emulate(program, *names, environment=BARE | given)
            self.assert_lines(result, *RANKS, *(f"{name}={given.get(name, 'unset')}" for name in names))
        wrapper = self.script(f"LD_LIBRARY_PATH=/c:$LD_LIBRARY_PATH {program} LD_LIBRARY_PATH")
        self.assert_lines(self.emulate(wrapper, environment=BARE), *RANKS, "LD_LIBRARY_PATH=/c")


class Starting(Binaries):
    def test_a_constructor_that_comes_before_all_runs_once_for_each_rank(self):
        self.write(
            "early.c",
            'void early() { write(1, "early\\n", 6); } __attribute__((section(".preinit_array"))) void* entry = early;',
        )
        program = self.build("program", "-include", "unistd.h", HERE / "ranks.c", "early.c", "-lmpich", compiler=CC)
        self.assert_lines(self.emulate(program), *RANKS, *["early"] * 3)
        # A wrapper is left as it is.
        self.write("plain.c", "int main() {}")
        wrapper = self.build("wrapper", "-include", "unistd.h", "plain.c", "early.c", compiler=CC)
        self.assert_lines(self.emulate(wrapper, status=2), "early")


class Warnings(Binaries):
    def warnings(self, program):
        result = self.emulate(program)
        self.assert_lines(result, *RANKS)
        return [line.split(", which")[0] for line in result.stderr.splitlines() if "warning" in line]

    def test_the_program_and_its_libraries_are_named(self):
        self.write(
            "own.c",
            "int MPIX_Comm_agree(), PMPIX_Comm_revoke(); void own() { MPIX_Comm_agree(); PMPIX_Comm_revoke(); }",
        )
        self.write("more.c", "int MPIX_Comm_shrink(); void more() { MPIX_Comm_shrink(); }")
        library = self.build("libown.so", "-shared", "-fPIC", "own.c", "-lmpich")
        first, second = self.warnings(self.build("program", HERE / "ranks.c", "more.c", "-lown", "-lmpich"))
        self.assertEqual(first, f"emurun: warning: {library} imports MPIX_Comm_agree, MPIX_Comm_revoke")
        self.assertEqual(second, "emurun: warning: the program imports MPIX_Comm_shrink")

    def test_fortran_is_warned_of_its_own_calls_only(self):
        program = self.build("program", HERE / "ranks.f90", "-lmpichfort", "-lmpich", compiler="gfortran")
        self.assertEqual(self.warnings(program), ["emurun: warning: the program imports MPIX_Comm_revoke"])

    def test_the_cxx_bindings_are_no_cause(self):
        program = self.build("program", HERE / "ranks.cpp", "-lmpichcxx", "-lmpich", compiler="g++")
        self.assertEqual(self.warnings(program), [])


class Refusals(Binaries):
    def setUp(self):
        super().setUp()
        self.write("plain.c", '#include <stdio.h>\nint main() { puts("ran"); }')

    def assert_refused(self, program, message):
        result = self.emulate(program, status=2)
        self.assertRegex(result.stderr, rf"\Aemurun: cannot run .*{message}.*\n\Z")
        self.assertEqual((result.stdout, result.summary), ("", None))

    def test_an_old_open_mpi(self):
        program = self.build("program", "plain.c", self.stub("libmpi.so.20"))
        for command in (program, self.script(program)):
            self.assert_refused(command, "Open MPI before 3.0")

    def test_a_static_program(self):
        for flag in ("-static", "-static-pie"):
            run(["gcc", flag, "plain.c", "-o", "program"], self.folder)
            self.assert_refused("./program", "statically linked.*without -static")

    def test_a_stripped_program_with_mpich_inside(self):
        # It never runs, so it can do without the libraries behind MPICH.
        flags = ["-s", "-l:libmpich.a", "-Wl,--unresolved-symbols=ignore-all"]
        self.assert_refused(self.build("program", HERE / "ranks.c", *flags), "MPI is statically.*shared library")

    def test_set_uid_and_set_gid(self):
        program = self.build("program", HERE / "ranks.c", "-lmpich")
        for mode in (0o4700, 0o2710):
            program.chmod(mode)
            self.assert_refused(program, "set-uid.*chmod")

    def test_a_program_without_mpi_is_no_run(self):
        result = self.emulate(self.build("program", "plain.c"), status=2)
        self.assertEqual((result.stdout, result.summary), ("ran\n", None))
        self.assertIn("nothing was simulated", result.stderr)

    def test_a_wrapper_keeps_its_status_and_leaves_no_file(self):
        program = self.build("program", HERE / "ranks.c", "-lmpich")
        (self.folder / "tmp").mkdir()
        environment = ENVIRONMENT | {"TMPDIR": str(self.folder / "tmp")}
        for command, simulated in [(f"env {program}; exit 7", True), ("exit 7", False)]:
            result = self.emulate(self.script(command), status=7, environment=environment)
            self.assertEqual("nothing was simulated" not in result.stderr, simulated)
            self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_a_signal_reaches_the_wrapper(self):
        for trap, status in [("trap 'exit 9' TERM", 9), (":", -signal.SIGTERM)]:
            command = [EMURUN, "-np", "2", self.script(f"{trap}; echo ready; while :; do sleep 0.1; done")]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as launcher:
                self.addCleanup(launcher.kill)
                launcher.stdout.readline()
                launcher.terminate()
                self.assertEqual(launcher.wait(60), status)


class Profiling(Binaries):
    def setUp(self):
        super().setUp()
        self.profiler = self.build("libprofiler.so", "-shared", "-fPIC", HERE / "profiler.c", "-lmpich")

    def programs(self, *libraries):
        yield self.build("c", HERE / "ranks.c", *libraries)
        yield self.build("fortran", HERE / "ranks.f90", "-lmpichfort", *libraries, compiler="gfortran")

    def assert_counted(self, *command, **expectations):
        for way in ("mmap", "dlopen"):
            result = self.emulate("--privatize", way, *command, **expectations)
            self.assert_lines(result, *RANKS, *COUNTS)
            self.assertNotIn("MPIX_Comm_failure_ack", result.stderr)

    def test_linked(self):
        for program in self.programs("-lprofiler", "-lmpich"):
            self.assert_lines(mpiexec(3, program, folder=self.folder), *RANKS, *COUNTS)
            self.assert_counted(program)

    def test_linked_in_a_folder_with_a_space(self):
        program = next(self.programs("-lprofiler", "-lmpich"))
        (self.folder / "a b").mkdir()
        shutil.move(self.profiler, self.folder / "a b")
        self.assert_counted(shutil.move(program, self.folder / "a b"))

    def test_linked_too_late_to_count(self):
        program = next(self.programs("-lmpich", "-lprofiler"))
        self.assert_lines(mpiexec(3, program, folder=self.folder), *RANKS)
        self.assert_lines(self.emulate(program), *RANKS)

    def test_compiled_in(self):
        for program in self.programs(self.build("profiler.o", "-c", HERE / "profiler.c"), "-lmpich"):
            self.assert_counted(program)

    def test_preloaded(self):
        environment = ENVIRONMENT | {"LD_PRELOAD": str(self.profiler)}
        for program in self.programs("-lmpich"):
            self.assert_counted(program, environment=environment)
            self.assert_counted(self.script(program), environment=environment)
        result = self.emulate("./c", "LD_PRELOAD", environment=environment)
        self.assert_lines(result, *RANKS, *COUNTS, f"LD_PRELOAD={self.profiler}")
