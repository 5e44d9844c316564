#!/usr/bin/env python3
"""Turns routines.txt into the lines that blas.cpp expands: generate_routines.py TABLE OUTPUT."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LETTERS = {"side", "uplo", "trans", "transa", "transb", "diag"}
INTEGERS = {"m", "n", "k", "kl", "ku", "lda", "ldb", "ldc", "incx", "incy"}
# The letters of a Signature, which sampled_routine.h explains.
ROLES = {"layout": "L", "side": "S", "uplo": "U", "trans": "T", "transa": "T", "transb": "t", "diag": "D"}
ROLES |= {"m": "m", "n": "n", "k": "k", "kl": "w", "ku": "w", "a": "M", "b": "M", "c": "M", "x": "V", "y": "V"}
ROLES |= dict.fromkeys(("lda", "ldb", "ldc", "incx", "incy"), "i")


@dataclass(frozen=True)
class Precision:
    real: str
    is_complex: bool

    @property
    def element(self) -> str:
        return f"Complex<{self.real}>" if self.is_complex else self.real

    def time_over_double(self, level: int) -> float:
        """Level 3 is bound by flops, of which a complex product has four times as many; the others by bytes."""
        return (0.5 if self.real == "float" else 1) * ((4 if level == 3 else 2) if self.is_complex else 1)


PRECISIONS = [Precision(real, is_complex) for is_complex in (False, True) for real in ("float", "double")]


@dataclass
class Kernel:
    name: str
    in_double: str
    level: int
    precision: Precision
    parameters: list[str]
    shape: list[str]
    last_column: str


def read_table(text: str) -> Iterator[Kernel]:
    level = 0
    for line in filter(None, (line.partition("#")[0].strip() for line in text.splitlines())):
        if line.startswith("level"):
            level = int(line.split()[1])
            continue
        names, parameters, shape, *last = (column.strip() for column in line.split("|"))
        groups = [letter + names[1:] for letter in "sdcz"] if names.startswith("?") else names.split(",")
        for precision, group in zip(PRECISIONS, groups, strict=True):
            for name in group.split():
                if not name.startswith("("):
                    in_double = groups[1].strip(" ()")
                    yield Kernel(name, in_double, level, precision, parameters.split(), shape.split(), "".join(last))


def parameter_type(kernel: Kernel, name: str, fortran: bool) -> str:
    if fortran:
        return "const char*" if name in LETTERS else "const int*" if name in INTEGERS else "Ref"
    if name in LETTERS | INTEGERS | {"layout"}:
        return "Word"
    by_value = name.startswith("real_") or (name in ("alpha", "beta") and not kernel.precision.is_complex)
    return kernel.precision.real if by_value else "Ref"


def with_values(expression: str, fortran: bool) -> str:
    """Fortran passes integers by reference, and the upper half of a Word is undefined if CBLAS was given 32 bits."""
    return re.sub(rf"\b({'|'.join(INTEGERS)})\b", r"*\1" if fortran else r"int(\1)", expression)


def array_sizes(kernel: Kernel) -> dict[str, str]:
    """The rows and columns of each array, and the parameter that exchanges them."""
    if "transb" in kernel.parameters:
        return {"a": "mkT", "b": "knt", "c": "mn-"}
    if "side" in kernel.parameters:
        return {"a": "oo-", "b": "mn-", "c": "mn-"}
    if kernel.level == 3:
        return {"a": "nkT", "b": "nkT", "c": "nn-"}
    if "m" not in kernel.parameters:
        return dict.fromkeys("axy", "nn-")
    if "trans" in kernel.parameters:
        return {"a": "mn-", "x": "nmT", "y": "mnT"}
    return {"a": "mn-", "x": "mm-", "y": "nn-"}


def written_arrays(kernel: Kernel, arrays: list[str]) -> list[str]:
    if kernel.level == 1 and kernel.last_column not in ("", "copy"):
        return []
    return arrays if "swap" in kernel.name or "rot" in kernel.name else arrays[-1:]


def operands(kernel: Kernel) -> str:
    """The members of KernelOperands. Beside a matrix, vectors do not count."""
    arrays = [name for name in kernel.parameters if name in ("a", "b", "c", "x", "y")]
    written = written_arrays(kernel, arrays)
    is_triangle = "uplo" in kernel.parameters
    terms = dict.fromkeys(["read_mk", "read_nk", "read_kk", "read_mn", "modified_mn", "modified_nk"], 0.0)
    for name in ["a"] if kernel.level == 2 else arrays:
        if kernel.level == 2 and "+" in kernel.shape[2]:
            product, share = "nk", 1.0
        elif kernel.level == 3 and "side" in kernel.parameters:
            product, share = ("kk", 0.5) if name == "a" else ("mn", 1.0)
        elif kernel.level == 3 and name != "c":
            product, share = ("mk" if name == "a" else "nk"), 1.0
        else:
            product, share = "mn", (0.5 if is_triangle else 1.0)
        terms[f"{'modified' if name in written else 'read'}_{product}"] += share
    return ", ".join(f"{count} * sizeof({kernel.precision.element})" for count in terms.values())


def signature(kernel: Kernel, names: list[str], fortran: bool) -> str:
    is_banded = "+" in kernel.shape[2]

    def role(name: str) -> str:
        if name == "k" and is_banded:
            return "w"
        if name == "a" and "lda" not in names:
            return "P"
        scalar = "a" if name.endswith("alpha") else "f"
        return ROLES.get(name, scalar.upper() if parameter_type(kernel, name, fortran) == "Ref" else scalar)

    arrays = [name for name in kernel.parameters if role(name) in "MPV"]
    written = written_arrays(kernel, arrays)
    sizes = "".join(array_sizes(kernel)[name] + ("w" if name in written else "r") for name in arrays)
    roles = "?" if "sixth" in names else "".join(map(role, names))
    work = "n" if is_banded else "".join(size[0] for size in kernel.shape if size != "1")
    types = f"sizeof({kernel.precision.real}), sizeof({kernel.precision.element})"
    return f'"{roles}", "{sizes}", "{work}", {str(fortran).lower()}, {kernel.level}, {types}'


def other_names(symbol: str, fortran: bool) -> list[str]:
    """MKL's, those of OpenBLAS built with 64-bit integers, and those of the OpenBLAS in NumPy's and SciPy's wheels."""
    in_wheels = [f"scipy_{symbol}", f"scipy_{symbol}64_"]
    if not fortran:
        return [f"{symbol}_64", f"{symbol}64_", *in_wheels]
    name = symbol.removesuffix("_")
    return [name, name.upper(), f"{name}_64", f"{name.upper()}_64", f"{name}_64_", *in_wheels]


def wrapper(kernel: Kernel, fortran: bool) -> str:
    symbol = f"{kernel.name}_" if fortran else f"cblas_{kernel.name}"
    names = list(kernel.parameters)
    shape = "KernelShape{" + ", ".join(kernel.shape).replace("order", "is_left(side) ? m : n") + "}"
    if not fortran and kernel.level > 1:
        names.insert(0, "layout")
        shape = f"by_columns(layout, {shape})"

    element = kernel.precision.element
    result, skipped = "void", "skip(kernel, shape)"
    match kernel.last_column:
        case "copy":
            skipped = f"copy<sizeof({element})>(kernel, n, x, incx, y, incy)"
        case "real" | "double":
            result = kernel.precision.real if kernel.last_column == "real" else "double"
            skipped = "skip_reduction(kernel, shape)"
        case "index":
            result = "Word"
            skipped = "skip_reduction(kernel, shape)" if fortran else f"({skipped}, 0)"
        case "complex" if fortran:
            # The parameters may all be one place further on: see skip_complex_dot().
            result, names, shape = element, ["first", "second", "third", "fourth", "fifth", "sixth"], "KernelShape{}"
            skipped = f"skip_complex_dot<{kernel.precision.real}>(routine, first, second)"
        case "complex":
            symbol += "_sub"
            names.append("result")
            skipped = f"store_complex<{kernel.precision.real}>(result, skip_reduction(kernel, shape))"

    parameters = ", ".join(f"{parameter_type(kernel, name, fortran)} {name}" for name in names)
    arguments = ", ".join(names + ["kLetter" for name in names if fortran and name in LETTERS])
    steps = ", ".join(f"({with_values(step, fortran)})" for step in (shape, skipped))
    lists = f"({parameters}), ({', '.join(names)}), ({arguments})"
    routine = f"ROUTINE({kernel.name}, {result}, {symbol}, {lists}, {steps}, {signature(kernel, names, fortran)})"
    return routine + "".join(f" OTHER_NAME({symbol}, {other})" for other in other_names(symbol, fortran))


def lines(kernel: Kernel) -> Iterator[str]:
    over_double = kernel.precision.time_over_double(kernel.level)
    over_dgemm = over_double * float(kernel.last_column) if kernel.level == 3 else 0
    yield f"KERNEL({kernel.name}, {kernel.in_double}, {over_double}, {over_dgemm}, {operands(kernel)})"
    yield wrapper(kernel, fortran=True)
    yield wrapper(kernel, fortran=False)


if __name__ == "__main__":
    table, output = map(Path, sys.argv[1:])
    output.write_text("".join(f"{line}\n" for kernel in read_table(table.read_text()) for line in lines(kernel)))
