"""Every BLAS routine: its shape, the cost that it borrows without a rule, and its results when it runs."""

import re
import tempfile
from collections import namedtuple
from pathlib import Path

from every_routine import INTEGERS, KERNELS, precision, source

from support.runs import TestInFolder, emurun, run

NETWORK = 'format = 1\nnetwork = { bandwidth = "1 GB/s", latency = "1 us" }\n[kernels]\n'
M, N, K, KL, KU = (INTEGERS[name] for name in ("m", "n", "k", "kl", "ku"))
LU = ["dgemm", "dtrsm", "dgemv", "dger", "dtrsv", "daxpy", "dscal", "dswap", "dcopy", "idamax"]
# The shape, and at level 3 the flops in real arithmetic.
FAMILIES = {
    "gemm": ((M, N, K), 2 * M * N * K),
    "symm|hemm": ((M, N, M), 2 * M * M * N),
    "trmm|trsm": ((M, N, M), M * M * N),
    "syrk|herk": ((N, N, K), N * N * K),
    "syr2k|her2k": ((N, N, K), 2 * N * N * K),
    "gemv|ger[uc]?": ((M, N, 1), None),
    "gbmv": ((M, N, KL + KU + 1), None),
    "[sht]b[ms]v": ((N, N, K + 1), None),
    "(sy|he|tr|.p)(mv|sv|r|r2)": ((N, N, 1), None),
}
Call = namedtuple("Call", "time result digest")


def family(kernel):
    return next((facts for stems, facts in FAMILIES.items() if re.fullmatch(stems, kernel[1:])), ((1, N, 1), None))


def calls(result):
    rows = [line.split() for line in result.stdout.splitlines()]
    return {(name, way): Call(float(time), complex(float(x), float(y)), sum_) for name, way, time, x, y, sum_ in rows}


class Routines(TestInFolder):
    @classmethod
    def setUpClass(cls):
        built = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        flags, libraries = (
            run(["pkg-config", ask, "openblas"], built).stdout.split() for ask in ("--cflags", "--libs")
        )
        (built / "all.c").write_text(source(flags))
        run(["mpicc.mpich", "-Werror=implicit", "-Werror=incompatible-pointer-types", *flags, "-c", "all.c"], built)
        run(["mpicc.mpich", "all.o", *libraries, "-o", "shared"], built)
        run(["mpicc.mpich", "all.o", "-Wl,-Bstatic", *libraries, "-Wl,-Bdynamic", "-lm", "-o", "static"], built)
        cls.programs = [built / "shared", built / "static"]
        cls.native = calls(run(cls.programs[:1], built))

    def modelled(self, rules, program):
        lines = "".join(f"{kernel} = {{ {terms} }}\n" for kernel, terms in rules.items())
        (self.folder / "p.toml").write_text(NETWORK + lines)
        return emurun(1, "--platform=p.toml", "--kernels=model", "--compute=ignore", program, folder=self.folder)

    def test_real_results_are_unchanged(self):
        self.assertEqual(len(self.native), 3 * len(KERNELS))
        found = calls(emurun(1, "--kernels=run", self.programs[0], folder=self.folder))
        for key, native in self.native.items():
            self.assertEqual(found[key][1:], native[1:], key)

    def test_first_samples_give_real_results(self):
        for program in self.programs:
            result = emurun(1, "--kernels=sample", program, folder=self.folder)
            self.assertIs(result.summary["results_are_real"], True)
            found = calls(result)
            for key, native in self.native.items():
                self.assertEqual(found[key][1:], native[1:], key)

    def test_samples_leave_folded_operands_as_a_model_does(self):
        folded = ("--fold-above=1MiB", self.programs[0], "on the heap")
        result = emurun(1, "--kernels=sample", "--save-kernels=saved.toml", *folded, folder=self.folder)
        self.assertNotIn("illegal value", result.stdout + result.stderr)
        saved = (self.folder / "saved.toml").read_text()
        self.assertCountEqual(re.findall(r"^(\w+) = \[", saved, re.MULTILINE), KERNELS)
        modelled = emurun(1, "--kernels=model", "--platform=saved.toml", *folded, folder=self.folder)
        self.assertNotRegex(modelled.stderr, "no cost|never used")
        found = calls(result)
        for key, expected in calls(modelled).items():
            self.assertEqual(found[key][1:], expected[1:], key)

    def test_shapes_and_stand_ins(self):
        weights = 'per_m = "100 s", per_n = "10 s", per_k = "1 s"'
        rules = {kernel: f'constant = "{number}000 s", {weights}' for number, kernel in enumerate(KERNELS, 1)}
        for program in self.programs:
            result = self.modelled(rules, program)
            self.assertNotRegex(result.stderr, "no cost|never used")
            found = calls(result)
            for kernel, way in self.native:
                call, native = found[kernel, way], self.native[kernel, way]
                (m, n, k), _ = family(kernel)
                if way == "rows" and m > 1:
                    m, n = n, m
                expected = 1000 * (KERNELS.index(kernel) + 1) + 100 * m + 10 * n + k
                self.assertAlmostEqual(call.time, expected, 3, (kernel, way))
                first = 0 if "amax" in kernel and way != "fortran" else 1
                self.assertEqual(call.result, first if re.search("dot|nrm2|asum|amax", kernel) else 0, kernel)
                if "copy" in kernel:
                    self.assertEqual(call.digest, native.digest, kernel)
                elif "amax" not in kernel and not call.result:
                    self.assertNotEqual(call.digest, native.digest, kernel)

    def test_level_3_follows_dgemm_and_the_rest_runs(self):
        # One second for each flop in double precision, and a thousand for each call.
        rules = {"dgemm": 'constant = "1000 s", per_mnk = "2 s"', "dtrsm": 'constant = "1000 s", per_mnk = "1 s"'}
        for program in self.programs:
            result = self.modelled(rules, program)
            found = calls(result)
            for kernel, way in self.native:
                call, (_, flops) = found[kernel, way], family(kernel)
                expected = 1000 + flops * {"s": 0.5, "d": 1, "c": 2, "z": 4}[kernel[0]] if flops else 0
                self.assertAlmostEqual(call.time, expected, 3, (kernel, way))
                if not flops and kernel not in LU:
                    self.assertEqual(call.result, self.native[kernel, way].result, kernel)
                    self.assertRegex(result.stderr, rf"run for real and charged nothing.*\b{kernel}_?\b")
            self.assertEqual(result.stderr.count("zherk: it is estimated as 2 times that of dgemm"), 1)
            self.assertIn("ztrsm: it is estimated as 4 times that of dtrsm", result.stderr)
            self.assertEqual(result.stderr.count("skipped and charged nothing"), 1)

    def test_levels_1_and_2_follow_double_precision_by_bytes(self):
        rules = {kernel: 'per_n = "2 s"' for kernel in KERNELS if precision(kernel) == "d"}
        found = calls(self.modelled(rules, self.programs[0]))
        for kernel in KERNELS:
            if not family(kernel)[1]:
                size = {"s": 4, "d": 8, "c": 8, "z": 16}[precision(kernel)]
                self.assertAlmostEqual(found[kernel, "fortran"].time, 2 * N * size / 8, 3, kernel)

    def test_misspelt_names(self):
        names = ["dgemm", "dtrsm", "dgemmm", "cblas_zherk", "DDOT", "multiplication", "other_profile_function"]
        said = self.modelled(dict.fromkeys(names, "constant = 0"), self.programs[0]).stderr
        for wrong, right in (("dgemmm", "dgemm"), ("cblas_zherk", "zherk"), ("DDOT", "ddot")):
            self.assertRegex(said, f'kernels.{wrong} is never used.*Did you mean "{right}"')
        self.assertEqual(said.count("never used"), 4)

    def test_complex_result_through_a_first_parameter(self):
        (self.folder / "f2c.c").write_text(
            "void zdotu_(double* z, int* n, double* x, int* i, double* y, int* j) {\n"
            "  z[0] = *n > 0 ? *n + *j : 0; z[1] = 0; }"
        )
        (self.folder / "main.c").write_text(
            "#include <mpi.h>\nvoid zdotu_(double*, int*, double*, int*, double*, int*);\n"
            "int main(void) { MPI_Init(0, 0); double z[2] = {9, 9}; int n = 5, step = 2;\n"
            "  zdotu_(z, &n, z, &step, z, &step); MPI_Finalize(); return z[0] + z[1]; }"
        )
        run(["cc", "-shared", "-fPIC", "f2c.c", "-o", "libblas-f2c.so"], self.folder)
        run(["mpicc.mpich", "main.c", self.folder / "libblas-f2c.so", "-o", "main"], self.folder)
        emurun(1, "./main", folder=self.folder, status=7)
        options = ("--kernels=model", "--compute=ignore", "--set", "kernels.zdotu.per_n=1s")
        result = emurun(1, *options, "./main", folder=self.folder, status=1)
        self.assertIn("not a solution", result.stderr)
