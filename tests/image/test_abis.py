"""Programs of Open MPI, of the standard ABI and of Intel MPI run as their twins of MPICH do."""

import re
import unittest
from pathlib import Path

from support import BUILD, ROOT, hpl
from support.libraries import compilers, from_prefix, prefix_of
from support.runs import ENVIRONMENT, TestInFolder, emurun, mpiexec, open_mpiexec, run

HERE = Path(__file__).resolve().parent
WAYS = ("mmap", "dlopen")
EXACT = ("--compute", "ignore", "--coll", "rules=mpich")
SAME = ("messages", "bytes", "message_digest", "simulated_seconds")
OF_ONE_MPICH = ("MPI_VERSION", "MPI_SUBVERSION", "MPI_BSEND_OVERHEAD")


class Building(TestInFolder):
    def build(self, compiler, *words, name="program"):
        run([*compiler[:1], "-w", f"-I{ROOT}", "-o", name, *words, *compiler[1:]], self.folder)
        return self.folder / name

    def emulate(self, *command, ranks=5, **expectations):
        return emurun(ranks, *command, folder=self.folder, **expectations)

    def prediction(self, *command, **expectations):
        summary = self.emulate(*command, **expectations).summary
        self.assertGreater(summary["messages"], 0)
        return [summary[key] for key in SAME]


class Twins(Building):
    def test_c(self):
        program = self.build(["mpicc.mpich"], HERE / "any_abi.c")
        mpiexec(3, program, folder=self.folder)
        expected = self.prediction(*EXACT, program)
        for name, compiler in compilers().items():
            program = self.build(compiler, HERE / "any_abi.c")
            for way in WAYS:
                with self.subTest(name, way=way):
                    self.assertEqual(self.prediction(*EXACT, "--privatize", way, program), expected)
        program = self.build(["mpicc.openmpi"], HERE / "any_abi.c", "-no-pie", "-fno-pie")
        open_mpiexec(3, program, folder=self.folder)
        self.assertEqual(self.prediction(*EXACT, program), expected)

    def test_fortran_and_cxx(self):
        programs = [
            ("mpifort", HERE / "any_abi.F90", "-fallow-argument-mismatch"),
            ("mpifort", HERE / "any_abi.F90", "-DMODULE", "-no-pie"),
            ("mpifort", HERE / "any_abi.F90", "-DF08"),
        ]
        # Open MPI 5 dropped the C++ bindings.
        if "mpi_cxx" in run(["mpicxx.openmpi", "--showme:libs"], self.folder).stdout.split():
            programs.append(("mpicxx", HERE / "any_abi.cpp"))
        else:
            self.prediction(*EXACT, self.build(["mpicxx.mpich"], HERE / "any_abi.cpp"))
        for compiler, *words in programs:
            expected = self.prediction(*EXACT, self.build([f"{compiler}.mpich"], *words))
            program = self.build([f"{compiler}.openmpi"], *words)
            open_mpiexec(2, program, folder=self.folder)
            for way in ["mmap"] if "-no-pie" in words else WAYS:
                with self.subTest(words, way=way):
                    self.assertEqual(self.prediction(*EXACT, "--privatize", way, program), expected)

    def test_sections_of_arrays_in_fortran(self):
        words = (HERE / "any_abi.F90", "-DF08", "-DSECTIONS")
        expected = self.prediction(*EXACT, self.build(["mpifort.mpich"], *words))
        program = self.build(["mpifort.openmpi"], *words)
        open_mpiexec(2, program, folder=self.folder)
        for way in WAYS:
            with self.subTest(way):
                # Not the time: before Open MPI 6 it is the program that packs a section, and not the library.
                self.assertEqual(self.prediction(*EXACT, "--privatize", way, program)[:3], expected[:3])

    def test_the_stand_ins_have_all_that_open_mpi_imports_for_fortran(self):
        program = self.build(["mpifort.openmpi"], HERE / "any_abi.F90", "-DF08")
        self.prediction(*EXACT, program, environment=ENVIRONMENT | {"LD_BIND_NOW": "1"})

    def test_hpl(self):
        case = hpl.Input(sizes=(20_000,), blocks=(256,), grids=((3, 4),), broadcasts=(0, 5), depths=(1,))
        case.write(self.folder)
        options = ("--platform", "stampede", "--coll", "rules=mpich")
        expected = self.prediction(*options, hpl.xhpl(), ranks=12)
        self.assertEqual(self.prediction(*options, hpl.xhpl("--mpicc", "mpicc.openmpi"), ranks=12), expected)


class Constants(Building):
    def test_the_table_has_the_values_of_the_headers(self):
        rows = [line.split() for line in (ROOT / "preload/bindings/abi/constants.txt").read_text().splitlines()]
        rows = [row for row in rows if row and "MPI" in row[0]]
        for name, column in [("mpich", 4), ("openmpi 4", 2), ("openmpi 5", 2), ("standard", 3)]:
            compiler = [*compilers()[name], "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"]
            (self.folder / "header.c").write_text("#include <mpi.h>\n")
            header = self.build(compiler, "-E", "-dD", "header.c").read_text()
            known = set(re.findall(r"\w+", header))
            values = {row[0]: row[column].split(":")[0].replace("ompi_", "&ompi_") for row in rows if row[0] in known}
            if name == "mpich":  # These depend on its version.
                values = {key: value for key, value in values.items() if key not in OF_ONE_MPICH}
            if "#define OMPI_MAJOR_VERSION 6" in header:  # One ABI has one version, and ours is that of 4 and 5.
                del values["MPI_VERSION"], values["MPI_SUBVERSION"]
            checks = [
                f'if ((long){key} != (long){value}) puts("{key}");' for key, value in values.items() if value != "-"
            ]
            self.assertGreater(len(checks), 200)
            source = f"#include <mpi.h>\n#include <stdio.h>\nint main() {{\n{''.join(checks)}\n}}"
            (self.folder / "checks.c").write_text(source)
            with self.subTest(name):
                self.assertEqual(run([self.build(compiler, "checks.c")], self.folder).stdout, "")

    def test_the_prototypes_are_those_of_mpich(self):
        ours = (BUILD / "preload/bindings/abi/mpich/mpi.h").read_text().replace(" EMU_IMPORTED", "")
        (self.folder / "header.c").write_text("#include <mpi.h>\n")
        theirs = self.build(["mpicc.mpich"], "-E", "header.c").read_text()
        names = set(re.findall(r"\bP(MPI_\w+) *\(", theirs))
        self.assertGreater(len(names), 400)
        exported = run(["nm", "-D", BUILD / "preload/libraries/libmpich.so.12"], self.folder).stdout.split()
        self.assertEqual(names - set(exported), set())
        # MPICH has made this one array constant since 4.0, which changes no call.
        if re.search(r"\bMPI_Pready_list\(int length, const ", theirs):
            ours = ours.replace("MPI_Pready_list(int length, int ", "MPI_Pready_list(int length, const int ")
        # C refuses a second declaration that differs from the first.
        declared = re.findall(r"^((?:typedef )?\w+ (MPIX?_\w+)\(.*\);)$", ours, re.MULTILINE)
        known = set(re.findall(r"\w+", theirs))
        again = [line for line, name in declared if name in known]
        self.assertGreater(len(again), 400)
        (self.folder / "again.c").write_text("\n".join(["#include <mpi.h>", *again]))
        self.build(["mpicc.mpich"], "-c", "again.c")

    def test_our_headers_have_the_types_of_the_real_ones(self):
        facts = [f"sizeof(MPI_{name})" for name in ("Status", "Aint", "Count", "Offset", "Comm", "File", "Request")]
        facts += [f"&((MPI_Status*)0)->MPI_{field}" for field in ("SOURCE", "TAG", "ERROR")]
        facts += [f"MPI_{name}" for name in ("IN_PLACE", "BOTTOM", "STATUS_IGNORE", "STATUSES_IGNORE", "UNDEFINED")]
        prints = "".join(f'printf("{fact} %ld\\n", (long){fact});' for fact in facts)
        (self.folder / "facts.c").write_text(f"#include <mpi.h>\n#include <stdio.h>\nint main() {{ {prints} }}")
        for name, compiler in compilers().items():
            own = ["gcc", f"-I{BUILD}/preload/bindings/abi/{name.split()[0]}"]
            with self.subTest(name):
                self.assertEqual(*(run([self.build(way, "facts.c")], self.folder).stdout for way in (compiler, own)))

    def test_the_table_has_the_handles_of_fortran(self):
        folders = run(["mpifort.openmpi", "--showme:incdirs"], self.folder).stdout.split()
        header = "".join(file.read_text() for folder in folders for file in Path(folder).glob("mpif-*handles.h"))
        theirs = dict(re.findall(r"parameter \((\w+)=(\d+)\)", header))
        table = (ROOT / "preload/bindings/abi/constants.txt").read_text()
        ours = dict(re.findall(r"^(MPI_\w+) .* ompi_\w+:(\d+) ", table, re.MULTILINE))
        self.assertEqual(set(theirs.values()), {ours[name] for name in ours.keys() & theirs.keys()})
        self.assertEqual({name: ours.get(name, number) for name, number in theirs.items()}, theirs)


class Rules(Building):
    def test_a_program_gets_the_rules_of_its_library_unless_others_are_named(self):
        def algorithms(*command):
            return self.emulate("--compute", "ignore", *command, ranks=9).summary["collectives"]

        mpich, open_mpi = (
            self.build([f"mpicc.{name}"], HERE / "any_abi.c", name=name) for name in ("mpich", "openmpi")
        )
        of_mpich, of_open_mpi = algorithms(mpich), algorithms("--coll", "rules=openmpi", mpich)
        self.assertNotEqual(of_mpich, of_open_mpi)
        self.assertEqual(algorithms(open_mpi), of_open_mpi)
        self.assertEqual(algorithms("env", open_mpi), of_open_mpi)
        self.assertEqual(algorithms("--coll", "rules=mpich", open_mpi), of_mpich)
        self.assertEqual(algorithms("--set", "collectives.rules=mpich", open_mpi), of_mpich)


class Tools(Building):
    def test_a_profiling_library_counts_under_each_abi(self):
        for name, compiler in compilers().items():
            profiler = self.build(compiler, HERE / "profiler.c", "-shared", "-fPIC", name="libprofiler.so")
            program = self.build(compiler, HERE / "ranks.c", "-Wl,--no-as-needed", profiler)
            for way in WAYS:
                with self.subTest(name, way=way):
                    counts = re.findall("rank (.) counted (.)", self.emulate("--privatize", way, program).stdout)
                    self.assertCountEqual(counts, [(str(rank), str(rank + 1)) for rank in range(5)])

    def test_open_mpi_is_recorded_as_mpich_is(self):
        source = ROOT / "tests/bindings/split_and_reduce.c"
        replayed = []
        for library in ("mpich", "openmpi"):
            program = self.build([f"mpicc.{library}"], source, "-lm")
            self.emulate("--compute", "ignore", "--record", library, program)
            replayed.append(self.prediction(*EXACT, BUILD / "replay/emureplay", library))
        self.assertEqual(*replayed)
        open_mpiexec(5, BUILD / "emurecord", "real", program, folder=self.folder)
        self.assertEqual(self.prediction(*EXACT, BUILD / "replay/emureplay", "real")[:3], replayed[0][:3])

    def test_every_language_and_abi_is_recorded_whole(self):
        programs = [
            ([f"mpifort.{library}"], HERE / "any_abi.F90", flag)
            for library in ("mpich", "openmpi")
            for flag in ("-DMODULE", "-DF08")
        ]
        programs.append((compilers()["standard"], ROOT / "tests/bindings/split_and_reduce.c", "-lm"))
        for program in programs:
            with self.subTest(program=program):
                recorded = self.prediction(*EXACT, "--record", "trace", self.build(*program))
                self.assertEqual(self.prediction(*EXACT, BUILD / "replay/emureplay", "trace"), recorded)

    def test_a_real_run_refuses_what_would_pass_the_recorder_by(self):
        fortran = self.build(["mpifort.openmpi"], HERE / "any_abi.F90", "-DMODULE")
        refused = open_mpiexec(1, BUILD / "emurecord", "trace", fortran, folder=self.folder, status=1)
        self.assertIn("from Fortran", refused.stderr)

    def test_emucalib_builds(self):
        sources = sorted((ROOT / "calib").glob("*.c"))
        program = self.build(["mpicc.openmpi"], "-D_GNU_SOURCE", *sources, "-lhwloc", "-lopenblas", "-lm")
        self.assertIn("emucalib", open_mpiexec(1, program, "--help", folder=self.folder).stdout)


@unittest.skipUnless(ENVIRONMENT.get("TEST_INTEL_MPI"), "Intel MPI is large; set TEST_INTEL_MPI=1")
class Intel(Building):
    def compiler(self, name, *libraries):
        prefix, headers = prefix_of("impi-rt", "2021.19.3"), prefix_of("impi-devel", "2021.19.0") / "include"
        return [
            name,
            f"-I{headers}/mpi/gfortran/12.4.0",
            *from_prefix(prefix, *libraries, "libmpi.so.12", headers=headers),
        ]

    def test_each_language(self):
        for ours, theirs, *words in [
            ("mpicc.mpich", self.compiler("gcc"), HERE / "any_abi.c"),
            ("mpicxx.mpich", self.compiler("g++", "libmpicxx.so.12"), HERE / "any_abi.cpp"),
            (
                "mpifort.mpich",
                self.compiler("gfortran", "libmpifort.so.12"),
                HERE / "any_abi.F90",
                "-fallow-argument-mismatch",
            ),
        ]:
            expected = self.prediction(*EXACT, self.build([ours], *words))
            program = self.build(theirs, *words)
            for way in WAYS:
                with self.subTest(words, way=way):
                    self.assertEqual(self.prediction(*EXACT, "--privatize", way, program), expected)

    def test_the_benchmarks(self):
        program = prefix_of("impi-rt", "2021.19.3") / "bin/IMB-MPI1"
        output = self.emulate("--compute", "ignore", program, "-msglog", "3:4", "-iter", "5", ranks=4).stdout
        self.assertIn("Benchmarking Alltoallv", output)
        self.assertIn("All processes entering MPI_Finalize", output)
