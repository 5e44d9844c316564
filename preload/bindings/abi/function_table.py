#!/usr/bin/env python3
"""Reads functions.txt. As a command, writes the mpi::Call of each row: function_table.py TABLE OUTPUT"""

import sys
from dataclasses import dataclass
from pathlib import Path

TRAITS_OF_EXPORTS = {"hot", "idle", "native", "pure", "threads"}


@dataclass
class Function:
    name: str
    kind: str
    traits: list[str]
    implementation: str

    def descriptor(self, large: bool = False) -> str:
        """A kind or a trait that mpi::Call lacks is left for the compiler to refuse."""
        name = self.name + "_c" * large
        traits = [trait for trait in self.traits if trait not in TRAITS_OF_EXPORTS] + ["large"] * large
        bits = " | ".join(f"mpi::Call::{trait.title()}" for trait in traits) or "0"
        return f'inline constexpr mpi::Call {name}{{"MPI_{name}", mpi::Call::Kind::{self.kind.title()}, {bits}}};\n'


def read_rows(table: Path) -> list[list[str]]:
    return [line.split() for line in table.read_text().splitlines() if line and line[0] not in "#["]


def read_functions(table: Path) -> list[Function]:
    functions = []
    for name, kind, *traits in read_rows(table):
        implementation = traits.pop()[1:] if traits and traits[-1].startswith("=") else name
        functions.append(Function(name, kind, traits, implementation))
    return functions


def main(table: Path, output: Path) -> None:
    functions = read_functions(table)
    output.write_text(
        '#pragma once\n#include "libemu/mpi/call.h"\nnamespace emu::shim::descriptors {\n'
        + "".join(function.descriptor() + function.descriptor(large=True) for function in functions)
        + f"inline constexpr const mpi::Call* kAll[] = {{{', '.join(f'&{f.name}' for f in functions)}}};\n}}\n"
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
