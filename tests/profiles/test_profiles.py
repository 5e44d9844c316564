"""Profiles in TOML, on the small programs of this folder."""

import re

from support import BUILD
from support.runs import TestInFolder, emurun

PROGRAMS = BUILD / "tests"
CROWDED = """function = "crowded"
arguments = ["int a", "double u", "long b", "float v", "short c", "const int *d", "char e", "double w3", "double w4",
  "double w5", "double w6", "double w7", "double w8", "int f", "int g", "double w9", "int* status"]
"""
CROWDED_SUM = -1 + 0.5 + 20 + 0.25 - 3 + 4 + ord("L") + 3 + 4 + 5 + 6 + 7 + 8 + 600 + 7000 + 9.5


def printed(run):
    return {key: float(value) for key, value in re.findall(r"(\w+)=(\S+)", run.stdout)}


class WithProfile(TestInFolder):
    def emulate(self, rules, *task, program="program", ranks=1, options=("--compute", "ignore"), status=0):
        (self.folder / "p.toml").write_text("format = 1\n" + rules)
        command = (*options, "--profile", "p.toml", PROGRAMS / program, *task)
        return emurun(ranks, *command, folder=self.folder, status=status)

    def assert_refused(self, rules, *parts, task=("crowded", 1), **more):
        run = self.emulate(rules, *task, status=2, **more)
        for part in parts:
            self.assertIn(part, run.stderr)


class Replacing(WithProfile):
    def test_arguments_are_found_in_registers_on_the_stack_and_by_reference(self):
        total = "a + u + b + v + c + d + e + w3 + w4 + w5 + w6 + w7 + w8 + f + g + w9"
        rule = f'cost = "1 ms * g + 2 us * w9"\nreturns = {{ double = "{total}" }}\nsets = {{ status = "d - 6" }}'
        run = self.emulate(f"[[replace]]\n{CROWDED}{rule}", "crowded", 2)
        values = printed(run)
        self.assertAlmostEqual(values.pop("seconds"), 2 * 7.000019, delta=1e-6)
        self.assertEqual(values, {"result": CROWDED_SUM, "status": -2, "real_calls": 0})
        self.assertFalse(run.summary["results_are_real"])

    def test_expressions_follow_arithmetic(self):
        cases = {
            "2 + 3 * d ^ 2 / 8 - 1 - 1": 6,
            "-d^2 + 2^3^2": 496,
            "if(e == 'L', min(b, f), 1) + max(a, c) + (a >= 0) + (a != 0)": 20,
            "sqrt(d) * log2(w8) + floor(w9) + ceil(u) + abs(c)": 19,
            "dgemm(1000, 500, d) / 1 us": 4,  # 2 ps each, on the default platform
        }
        for expression, value in cases.items():
            run = self.emulate(f'[[replace]]\n{CROWDED}cost = 0\nreturns.double = "{expression}"', "crowded", 1)
            self.assertEqual(printed(run)["result"], value, expression)

    def test_registers_that_the_caller_relies_on_survive(self):
        values = printed(self.emulate('[[replace]]\nfunction = "frugal"\ncost = "1 s"', "frugal"))
        self.assertEqual((values["result"], values["real_calls"]), (1 + 2 * 3 + 0.5 * 5, 0))

    def test_a_function_of_a_stripped_library_is_replaced_on_every_rank(self):
        rule = '[[replace]]\nfunction = "library_norm"\narguments = ["double* x", "int n"]\ncost = "1 ms * n"\n'
        run = self.emulate(rule + "returns = { float = 1.5 }", "library", "long", ranks=3)
        self.assertEqual(re.findall(r"seconds=(1\.000)\d* result=(\S+)", run.stdout), [("1.000", "1.500")] * 3)
        self.assert_refused(rule, "--privatize mmap", options=("--privatize", "dlopen"))

    def test_a_caller_narrows_a_rule(self):
        rule = f"[[replace]]\n{CROWDED}cost = 0\nreturns.double = 1\ncaller = "
        self.assertEqual(printed(self.emulate(rule + '"main"', "crowded", 1))["result"], 1)
        self.assertEqual(printed(self.emulate(rule + '"spin"', "crowded", 1))["result"], CROWDED_SUM)

    def test_cpp_names(self):
        rules = """
            [[replace]]
            function = "mesh::Grid::smooth(double, long const&) const"
            arguments = ["Grid* this", "double weight", "const long& sweeps"]
            cost = 0
            returns.int = "weight * sweeps"
            [[replace]]
            function = "mesh::Grid::relax"
            cost = 0
            returns.int = -1
            [[replace]]
            function = "mesh::twice<double>"
            cost = 0
            returns.double = 0.5
        """
        self.assertEqual(self.emulate(rules, program="methods").stdout, "101 6 -1 0.5\n")
        overloaded = '[[replace]]\nfunction = "mesh::Grid::smooth"\ncost = 0'
        self.assert_refused(overloaded, "p.toml:3", '"mesh::Grid::smooth(int) const"', program="methods")

    def test_a_function_with_an_openmp_region(self):
        name = 'function = "mesh::count_threads"\n'
        for rule, threads in ((f"[[replace]]\n{name}cost = 0\nreturns.int = 7", "7\n"), (f"[[sample]]\n{name}", "2\n")):
            self.assertEqual(self.emulate(rule, "threads", program="methods").stdout, threads)

    def test_fortran_names(self):
        for name in ("Radiate", "profiled_physics::radiate", "__profiled_physics_MOD_radiate"):
            rules = f"""
                [[replace]]
                function = "{name}"
                arguments = ["int* columns", "double* step", "int* status"]
                cost = "1 s * columns * step"
                sets.status = 0
                [[replace]]
                function = "COUNT_CELLS"
                cost = 0
                returns.int = 9
            """
            run = self.emulate(rules, program="routines")
            self.assertEqual(run.stdout, "0 9\n")
            self.assertAlmostEqual(run.summary["simulated_seconds"], 60, delta=1e-3)


class Sampling(WithProfile):
    def test_a_sampled_call_gets_all_its_arguments_and_returns_its_result(self):
        run = self.emulate(f"[[sample]]\n{CROWDED}", "crowded", 1)
        self.assertEqual([printed(run)[key] for key in ("result", "status")], [CROWDED_SUM, 7])
        self.assertTrue(run.summary["results_are_real"])

    def test_skipped_calls_take_the_time_of_the_first_ones(self):
        rule = '[[sample]]\nfunction = "spin"\narguments = ["int milliseconds"]\nwork = "milliseconds"'
        for compute in ("measure", "ignore"):
            values = printed(self.emulate(rule, "spin", options=("--compute", compute)))
            self.assertLessEqual(values["real_calls"], 201)
            self.assert_within(0.1, values["seconds"], 150 * (0.002 + 0.003))

    def test_a_function_that_communicates_is_refused(self):
        self.assert_refused('[[sample]]\nfunction = "talks"', "talks uses MPI (MPI_Barrier)", task=["talks"], ranks=2)


class Folding(WithProfile):
    def delivered(self, rules, **more):
        return self.emulate(rules, "fold", **more).stdout.splitlines()[:3]

    def test_only_the_large_allocations_under_the_function_are_folded(self):
        lines = self.delivered('[[fold]]\nfunction = "make_grid"')
        self.assertEqual(lines, ["grid:", "small: 0 1000", "other: 0 100000"])

    def test_private_ranges_are_merged_and_cut_to_fit(self):
        ranges = '[["size - 8", "size + 5"], [10, 64], [60, 70], [5000, 5001]]'
        lines = self.delivered(f'[[fold]]\nfunction = "make_grid"\nabove = 1\nprivate = {ranges}')
        self.assertEqual(lines[:2], ["grid: 10 70 5000 5001 99992 100000", "small: 10 70 992 1000"])

    def test_the_innermost_rule_applies(self):
        rules = '[[fold]]\nfunction = "main"\n[[fold]]\nfunction = "show_delivered"\nprivate = [[0, "size"]]\n'
        lines = self.delivered(rules + '[[fold]]\nfunction = "make_grid"\nprivate = [[0, 4]]')
        self.assertEqual(lines, ["grid: 0 4", "small: 0 1000", "other: 0 100000"])

    def test_a_direct_rule_that_never_applies_is_mentioned(self):
        run = self.emulate('[[fold]]\nfunction = "make_grid"\ndirect = true', "fold")
        self.assertIn("grid: 0 100000", run.stdout)
        self.assertIn("p.toml:3: the rule for make_grid never applied", run.stderr)


class Files(WithProfile):
    def test_the_command_line_wins_over_the_defaults(self):
        defaults = '[defaults]\nkernels = "model"\ncompute = "measure"\nfold_above = "2 MiB"'
        settings = self.emulate(defaults, "nothing").summary["settings"]
        self.assertEqual([settings[key] for key in ("kernels", "compute", "fold-above")], ["model", "ignore", 2 << 20])
        self.assertEqual(settings["profile"], str(self.folder / "p.toml"))

    def test_a_missing_name_is_an_error_unless_optional(self):
        rule = '[[fold]]\nfunction = ["main", "make_gird"]\n'
        self.assert_refused(rule, "p.toml:3", 'Did you mean "make_grid"?')
        self.emulate(rule + "optional = true", "nothing")

    def test_a_profile_that_is_neither_shipped_nor_a_file_is_an_error(self):
        run = emurun(1, "--profile", "scalapak", PROGRAMS / "program", folder=self.folder, status=2)
        self.assertIn("hpl, scalapack", run.stderr)

    def test_mistakes_are_reported_with_their_line(self):
        cases = {
            'cost = "3 * g"': "is not a time",
            'cost = "3 + 1 ns * g"': "mixes a time with a plain number",
            'cost = "1,5 ns"': 'before ",5 ns"',
            'cost = "1 ns * statos"': 'Did you mean "status"?',
            'cost = "dgemn(a, b, c)"': "Did you mean",
            'cost = "1 ns * (g"': 'expected ")" at the end',
            'cost = "1 ns * a"': "it comes to -1e-09 in a call of crowded",
            'cots = "1 ns"': 'Did you mean "cost"?',
            "returns = 0\ncost = 0": "returns = { int = 0 }",
            "sets.a = 0\ncost = 0": "passed by reference",
        }
        for line, message in cases.items():
            with self.subTest(line):
                self.assert_refused(f"[[replace]]\n{CROWDED}{line}", "p.toml:6", message)

    def test_a_value_that_is_declared_as_a_pointer_is_caught(self):
        rule = '[[replace]]\nfunction = "spin"\narguments = ["int* n"]\ncost = "1 ns * n"'
        self.assert_refused(rule, "p.toml:4", '"n" is 2, which is no address', task=["spin"])
