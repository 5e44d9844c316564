"""emu.h and its Fortran module. The programs check their own contents and times."""

import os

from support import BUILD, ROOT
from support.runs import TestInFolder, emurun, mpiexec, run

PROGRAM = BUILD / "tests/annotated"


def changes(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


class Annotations(TestInFolder):
    def emulate(self, *arguments, options=(), ranks=2, status=0):
        return emurun(ranks, *options, PROGRAM, *arguments, folder=self.folder, status=status)

    def times(self, *arguments, **settings):
        lines = sorted(self.emulate(*arguments, **settings).stdout.splitlines())
        return [float(line.split()[1]) for line in lines]

    def assert_runs_both_ways(self, program, *variants):
        self.assertEqual(mpiexec(2, program, folder=self.folder).stdout, "real\n")
        for options in variants or [()]:
            result = emurun(2, *options, program, folder=self.folder)
            self.assertEqual(result.stdout, "emulated\n")
            self.assertFalse(result.summary["results_are_real"])

    def test_one_c_binary_runs_for_real_and_emulated(self):
        self.assert_runs_both_ways(
            PROGRAM,
            ("--privatize", "mmap", "--compute", "ignore"),
            ("--privatize", "dlopen", "--compute", "measure"),
            ("--fold-above", "400"),
        )

    def test_so_does_a_fortran_one(self):
        self.assert_runs_both_ways(f"{PROGRAM}-fortran")
        regions = emurun(2, f"{PROGRAM}-fortran", folder=self.folder).summary["regions"]
        self.assertAlmostEqual(regions["steps"]["seconds"], 550 + 20, delta=0.9)

    def test_so_does_cpp_without_pie_against_the_installed_header(self):
        run(["meson", "install", "--no-rebuild", "--destdir", self.folder], BUILD)
        package = next(self.folder.glob("**/emurun.pc"))
        staged = os.environ | {"PKG_CONFIG_PATH": str(package.parent), "PKG_CONFIG_SYSROOT_DIR": str(self.folder)}

        def ask(question):
            return run(["pkg-config", question, "emurun"], self.folder, environment=staged).stdout.strip()

        module = ask("--variable=fortran_module").removeprefix(str(self.folder)).lstrip("/")
        run(["gfortran", "-std=f2008", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", module], self.folder)
        flags = [ask("--cflags"), f"-I{ROOT}", "-fno-pie", "-no-pie", "-Wall", "-Wextra", "-DMPICH_SKIP_MPICXX"]
        source = ROOT / "tests/bindings/annotated.c"
        run(["mpicxx.mpich", *flags, "-Werror", "-o", "program", "-x", "c++", source], self.folder)
        self.assert_runs_both_ways(self.folder / "program")

    def test_shared_bytes_take_no_room_even_in_messages(self):
        # 64 ranks have 16 GiB each, and write 512 MiB in all to each kind of allocation.
        self.assertLess(self.emulate("memory", 8 << 20, ranks=64).summary["peak_memory_bytes"], 256 << 20)

    def test_a_shortage_of_mappings_is_reported_once_and_survived(self):
        # At one for each 64 MiB, 600 times 8 GiB would take more than Linux's default of 65,530.
        self.assertEqual(self.emulate("memory", 0, ranks=600).stderr.count("too few mappings"), 1)

    def test_a_block_is_charged_once_and_follows_the_speed_of_each_host(self):
        # Four times 50 ms, of which rank 0 runs two and rank 1 none.
        hosts = changes("hosts.groups=[{count=1, relative_speed=2}, {count=1, relative_speed=0.5}]")
        for compute in ("measure", "ignore"):
            fast, slow = self.times("work", options=["--compute", compute, *hosts])
            self.assert_within(0.2, fast, 0.1, compute)
            self.assert_within(0.2, slow, 0.4, compute)

    def test_flops_go_at_the_rate_of_a_large_dgemm_on_that_core(self):
        rules = (
            "kernels.dgemm=[{hosts=[1], per_mnk='8ns'}, {above={m=5000}, per_mnk='4ns', constant='9s', per_m='1s'},"
            " {per_mn='1s'}]"
        )
        options = ["--compute", "ignore", *changes(rules, "hosts.groups=[{count=2}, {count=1, kernel_speed=4}]")]
        for flops in (1e9, 1e22):
            times = self.times("flops", flops, ranks=3, options=options)
            for time, per_flop in zip(times, (2e-9, 4e-9, 0.5e-9), strict=True):
                self.assert_within(1e-5, time, flops * per_flop)

    def test_flops_need_a_rate(self):
        for options in (
            ["--platform", ROOT / "tests/bindings/slow_links.toml"],
            changes("kernels.dgemm=[{per_mn='1s'}]"),
        ):
            self.assertIn("kernels.dgemm.0.per_mnk", self.emulate("flops", 1, options=options, status=2).stderr)

    def test_mistakes_are_named(self):
        for arguments, message in (
            (("ranges", 100, 200, 27, 42), "27 to 42, begins before the previous one ends, at 200"),
            (("ranges", 27, 101, 100, 200), "100 to 200, begins before the previous one ends, at 101"),
            (("ranges", 27, 42, 100, 501), "100 to 501, ends beyond the 500 bytes"),
            (("ranges", 42, 27, 100, 200), "42 to 27, ends before it begins"),
            (("no-ranges",), "null pointer for 2 ranges"),
            (("foreign",), "emu_shared_free .* not a live allocation"),
            (("seconds", " -1"), "emu_inject_seconds with -1"),
            (("seconds", "nan"), "emu_inject_seconds with nan"),
            (("seconds", "inf"), "emu_inject_seconds with inf"),
            (("flops", " -1"), "emu_inject_flops with -1"),
            (("sample", "", 1, 1), "without a name"),
            (("sample", "block", " -1", 1), "'block' .* -1 runs"),
            (("sample", "block", 1, "nan"), "'block' .* nan"),
            (("mismatch",), "'twice' .* emu_sample_local and 1 runs"),
            (("end",), "emu_sample_end outside"),
            (("leave", 2), "'left' again"),
            (("leave", 1), "MPI_Finalize inside the sampled block 'left'"),
            (("exit",), "ends inside the sampled block 'last'"),
            (("mpi",), "MPI_Barrier inside the sampled block 'talks'"),
            (("thread",), "emu_inject_seconds from a thread"),
        ):
            with self.subTest(arguments):
                self.assertRegex(self.emulate(*arguments, status=1).stderr, f"emurun: rank . .*{message}")

    def test_a_later_header_is_refused(self):
        self.assertIn("version 3 of emu.h", self.emulate("future", status=2).stderr)
