"""Different executables in one job. What they print under the real mpiexec is what they must print."""

import os
import shlex
import shutil
from pathlib import Path

from support import BUILD
from support.runs import EMURUN, ENVIRONMENT, YIELD_WHEN_IDLE, Run, TestInFolder, run

HERE = Path(__file__).parent
PROGRAMS = BUILD / "tests"
PLUGIN = f"-p {shlex.quote(str(PROGRAMS / 'libtenant-plugin.so'))}"
# The programs of a job share one libc, so all come from the compiler that built the others.
CC = os.environ.get("CC", "cc")
HYDRA = ["mpiexec.mpich", "-genv", "LD_PRELOAD", YIELD_WHEN_IDLE]


class Together(TestInFolder):
    def setUp(self) -> None:
        super().setUp()
        for program in PROGRAMS.glob("tenant-*"):
            if program.is_file():
                (self.folder / program.name.removeprefix("tenant-")).symlink_to(program)

    def launch(self, line: str, status: int = 0) -> Run:
        return run([EMURUN, *shlex.split(line)], self.folder, status=status)

    def as_under_hydra(self, line: str, privatizations: tuple[str, ...] = ("mmap", "dlopen")) -> str:
        real = sorted(run([*HYDRA, *shlex.split(line)], self.folder).stdout.splitlines())
        for privatization in privatizations:
            with self.subTest(privatization):
                self.assertEqual(sorted(self.launch(f"--privatize {privatization} {line}").stdout.splitlines()), real)
        return "\n".join(real)

    def build(self, name: str, *words: str | Path, compiler: str = "mpicc.mpich") -> None:
        command = [*shlex.split(compiler), "-D_GNU_SOURCE", "-o", name, *words]
        run(command, self.folder, environment=ENVIRONMENT | {"OMPI_CC": CC})

    def build_tenant(self, name: str, *words: str | Path, compiler: str = "mpicc.mpich") -> None:
        flags = [f'-DNAME="{name}"', "-DTHREAD_BYTES=1", "-rdynamic", HERE / "tenant.c"]
        self.build(name, *flags, *words, compiler=compiler)


class Loading(Together):
    def test_each_has_its_own_symbols(self) -> None:
        lines = self.as_under_hydra(f"-n 1 ./a {PLUGIN} : -n 2 ./bb {PLUGIN} : -n 1 ./a")
        self.assertIn("2: bb number=1 sum=6 constructed=1 callback=bb counter=1012 local=203,3,3 found=bb", lines)

    def test_languages_in_any_order(self) -> None:
        shutil.copy(self.folder / "cxx", self.folder / "cxx2")
        shutil.copy(self.folder / "fortran", self.folder / "fortran2")
        self.as_under_hydra("-n 1 ./a : -n 2 ./cxx : -n 1 ./fortran x")
        self.as_under_hydra("-n 1 ./cxx : -n 2 ./cxx2 : -n 1 ./bb")
        self.as_under_hydra("-n 1 ./fortran x : -n 2 ./fortran2 y : -n 1 ./cxx")

    def test_one_may_have_fixed_addresses(self) -> None:
        self.as_under_hydra(f"-n 1 ./a : -n 2 ./fixed {PLUGIN}", ("auto", "mmap"))
        self.as_under_hydra(f"-n 1 ./fixed : -n 2 ./bb {PLUGIN}", ("auto",))

    def test_the_first_may_have_any_thread_local_variables(self) -> None:
        self.as_under_hydra("-n 1 ./roomy : -n 1 ./bb", ("auto",))

    def test_a_library_from_a_path_of_its_own(self) -> None:
        (self.folder / "own").mkdir()
        self.build("own/libown.so", "-shared", "-fPIC", HERE / "tenant_library.c", compiler="cc")
        self.build_tenant("c", "-Lown", "-lown")
        self.as_under_hydra("-n 1 ./a : -n 1 -env LD_LIBRARY_PATH own ./c", ("auto",))
        self.assertIn("libown.so", self.launch("-n 1 -env LD_LIBRARY_PATH own ./a : -n 1 ./c", 2).stderr)

    def test_the_handles_of_open_mpi(self) -> None:
        for name in ("c", "dd"):
            self.build_tenant(name, HERE / "tenant_library.c", "-Wl,--allow-shlib-undefined", compiler="mpicc.openmpi")
        line = "-n 1 ./c : -n 2 ./dd"
        # The sources are the same, so MPICH says what to expect.
        ours = [self.launch(f"--privatize {way} {line}").stdout for way in ("mmap", "dlopen")]
        self.assertIn("two MPI libraries", self.launch("-n 1 ./a : -n 1 ./c", 2).stderr)
        for name in ("c", "dd"):
            self.build_tenant(name, HERE / "tenant_library.c")
        real = self.as_under_hydra(line, ())
        self.assertEqual(["\n".join(sorted(lines.splitlines())) for lines in ours], [real, real])

    def test_a_script_stands_for_its_interpreter(self) -> None:
        for name, line in {"direct": f"{self.folder}/bb  -q ", "searched": "/usr/bin/env bb"}.items():
            (self.folder / name).write_text(f"#! {line}\n")
            (self.folder / name).chmod(0o755)
        path = shlex.quote(f"{self.folder}:{os.environ['PATH']}")
        lines = self.as_under_hydra(f"-genv PATH {path} -n 1 ./a : -n 1 ./direct : -n 1 ./searched {PLUGIN}", ("auto",))
        self.assertEqual(lines.count("called=bb"), 2)

    def test_a_recording_has_all_programs(self) -> None:
        self.launch("--record recording -n 1 ./a : -n 1 ./fortran : -n 1 ./cxx")
        for rank in range(3):
            self.assertIn("allreduce", (self.folder / f"recording/rank-{rank}.txt").read_text().lower())

    def test_a_crash_names_its_program(self) -> None:
        report = self.launch("-n 1 ./bb : -n 1 -env TENANT_CRASHES 1 ./a", 139).stderr
        self.assertRegex(report, r"rank 1 (.|\n)*main.*tenant")


class Refusals(Together):
    def assert_refused(self, line: str, remedy: str) -> None:
        result = self.launch(line, 2)
        self.assertIn(remedy, result.stderr)
        self.assertEqual(result.stdout, "")

    def test_two_with_fixed_addresses(self) -> None:
        shutil.copy(self.folder / "fixed", self.folder / "fixed2")
        environment = f"-genv LD_LIBRARY_PATH {shlex.quote(str(PROGRAMS))}"
        self.assert_refused(f"{environment} -n 1 ./fixed : -n 1 ./fixed2", "-fPIE -pie")

    def test_too_many_thread_local_variables(self) -> None:
        self.assert_refused("-n 1 ./a : -n 1 ./roomy", "Make it the job's first program")

    def test_two_libraries_of_one_name(self) -> None:
        (self.folder / "own").mkdir()
        shutil.copy(PROGRAMS / "libtenant-library.so", self.folder / "own")
        # Unlike ./bb, it has no run path that could come before the variable.
        self.build_tenant("c", "-Lown", "-ltenant-library")
        self.assert_refused("-n 1 ./a : -n 1 -env LD_LIBRARY_PATH own ./c", "under that name")

    def test_a_malloc_of_its_own(self) -> None:
        (self.folder / "malloc.c").write_text(
            "void* __libc_malloc(unsigned long);\nvoid* malloc(unsigned long size) { return __libc_malloc(size); }\n"
        )
        self.build_tenant("c", HERE / "tenant_library.c", "malloc.c")
        self.assert_refused("-n 1 ./a : -n 1 ./c", "it has a malloc of its own")
        self.assert_refused("-n 1 ./c : -n 1 ./a", "first program has a malloc of its own")

    def test_a_thread_local_variable_that_a_library_uses(self) -> None:
        (self.folder / "user.c").write_text("extern __thread int own_number;\nint use(void) { return own_number; }\n")
        self.build("libuser.so", "-shared", "-fPIC", "user.c", compiler="cc")
        self.build_tenant("c", HERE / "tenant_library.c", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-luser")
        self.assert_refused("-n 1 ./fortran : -n 1 ./c", "thread-local variable own_number")

    def test_a_constructor_that_comes_before_all(self) -> None:
        (self.folder / "early.c").write_text(
            'void early(void) {}\n__attribute__((section(".preinit_array"))) void (*entry)(void) = early;\n'
        )
        self.build_tenant("c", HERE / "tenant_library.c", "early.c")
        self.assert_refused("-n 1 ./a : -n 1 ./c", "constructors that cannot be run for each rank")

    def test_a_shell_script_and_a_file_that_is_cut_short(self) -> None:
        (self.folder / "script").write_text("#!/bin/sh\nexec ./a\n")
        (self.folder / "short").write_bytes((self.folder / "a").read_bytes()[:3000])
        for name in ("script", "short"):
            (self.folder / name).chmod(0o755)
        self.assert_refused("-n 1 ./a : -n 1 ./script", "would start programs outside")
        self.assert_refused("-n 1 ./a : -n 1 ./short", "cut short")

    def test_advice(self) -> None:
        self.assert_refused("--advise draft.toml -n 1 ./a : -n 1 ./bb", "--advise")

    def test_a_program_without_mpi_is_mentioned(self) -> None:
        (self.folder / "true.c").write_text("int main(void) { return 0; }\n")
        self.build("true", "true.c", compiler=CC)
        result = self.launch("-n 1 ./a : -n 1 ./true", 1)
        self.assertIn("true ends without having used MPI", result.stderr)
