"""Writes a C program that calls every BLAS routine, by columns, by rows and through Fortran's interface.

The calls follow the prototypes of the installed cblas.h, and the compiler holds them against f77blas.h, so they owe
nothing to our own table. For each call the program prints its time, its result and a digest of its arrays.
"""

import re
import subprocess

# Level 1 to 3 of the BLAS standard, less rotg and rotmg.
ALL_PRECISIONS = "swap scal copy axpy gemv gbmv trmv tbmv tpmv trsv tbsv tpsv gemm symm syrk syr2k trmm trsm"
REAL = "rot rotm dot nrm2 asum symv sbmv spmv ger syr spr syr2 spr2"
COMPLEX = "dotu dotc hemv hbmv hpmv geru gerc her hpr her2 hpr2 hemm herk her2k"
KERNELS = [
    *(letter + stem for stem in ALL_PRECISIONS.split() for letter in "sdcz"),
    *(letter + stem for stem in REAL.split() for letter in "sd"),
    *(letter + stem for stem in COMPLEX.split() for letter in "cz"),
    *(f"i{letter}amax" for letter in "sdcz"),
    *["sdsdot", "dsdot", "scnrm2", "dznrm2", "scasum", "dzasum", "csscal", "zdscal", "csrot", "zdrot"],
]

INTEGERS = {"m": 5, "n": 7, "k": 3, "kl": 1, "ku": 4, "incx": 1, "incy": 2, "lda": 9, "ldb": 10, "ldc": 11}
CHOICES = {
    "CBLAS_SIDE": ("CblasLeft", '"L"'),
    "CBLAS_UPLO": ("CblasUpper", '"U"'),
    "CBLAS_TRANSPOSE": ("CblasNoTrans", '"N"'),
    "CBLAS_DIAG": ("CblasNonUnit", '"N"'),
}

PROLOGUE = r"""
#include <cblas.h>
#include <complex.h>
#include <f77blas.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static union { float floats[4][512]; double doubles[4][256]; unsigned char bytes[8192]; } own, *place = &own;
#define data (*place)
static double start;

static void begin(int is_single) {
  for (int array = 0; array < 4; ++array)
    for (int i = 0; i < 256; ++i)
      if (is_single) data.floats[array][i] = 1 + (i * 7 + array) % 11 / 8.0f;
      else data.doubles[array][i] = 1 + (i * 7 + array) % 11 / 8.0;
  start = MPI_Wtime();
}

static void end(const char* call, double complex result) {
  const double time = MPI_Wtime() - start;
  unsigned long digest = 0;
  for (int i = 0; i < 8192; ++i) digest = digest * 31 + data.bytes[i];
  printf("%s %.6f %.17g %.17g %lu\n", call, time, creal(result), cimag(result), digest);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc > 1) place = malloc(1 << 20);  // for --fold-above
"""


def precision(kernel):
    special = {"dsdot": "s", "scnrm2": "c", "scasum": "c", "dznrm2": "z", "dzasum": "z"}
    return special.get(kernel, kernel.removeprefix("i")[0])


def statement(kernel, way, header):
    symbol = f"cblas_{kernel}_sub" if kernel[1:] in ("dotu", "dotc") else f"cblas_{kernel}"
    result, parameters = re.search(rf"(\w+)\s+{symbol}\s*\((.*?)\)", header, re.S).groups()
    fortran, real = way == "fortran", "float" if precision(kernel) in "sc" else "double"
    arguments, arrays = [], iter(range(4))
    for parameter in parameters.split(","):
        *kind, name = re.findall(r"\w+", parameter)
        name = name.lower()
        if "CBLAS_ORDER" in kind:
            arguments += [] if fortran else ["CblasRowMajor" if way == "rows" else "CblasColMajor"]
        elif kind[-1] in CHOICES:
            arguments.append(CHOICES[kind[-1]][fortran])
        elif name == "ret":
            arguments += [] if fortran else ["&stored"]
        elif "*" not in parameter and name in INTEGERS:
            arguments.append(f"&(int){{{INTEGERS[name]}}}" if fortran else str(INTEGERS[name]))
        elif "*" not in parameter or name in ("alpha", "beta"):
            value = 0.5 if name in ("alpha", "c") else 0.25
            arguments.append(f"({real}[]){{{value}, 2}}" if fortran or "*" in parameter else str(value))
        else:
            arguments.append(f"data.{real}s[{next(arrays)}]")
    call = f"{kernel + '_' if fortran else symbol}({', '.join(arguments)})"
    if result == "void" and not (fortran and symbol.endswith("_sub")):
        call = f"({call}, stored)"
    return f'{{ {real} complex stored = 0; begin({int(real == "float")}); end("{kernel} {way}", {call}); }}\n'


def source(flags):
    preprocess = ["cc", "-E", "-P", *flags, "-"]
    header = subprocess.check_output(preprocess, input="#include <cblas.h>", text=True)
    calls = (statement(kernel, way, header) for kernel in KERNELS for way in ("fortran", "columns", "rows"))
    return PROLOGUE + "".join(calls) + "return MPI_Finalize();\n}\n"
