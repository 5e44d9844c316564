#!/usr/bin/env python3
"""Writes the source of the library that stands in for one ABI's: its constants, and a jump into the shim for each
function. A jump leaves the stack as it is, so the shim sees the program as its caller."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from function_table import read_rows
from prototypes import BINDINGS


@dataclass
class Library:
    title: str
    family: str
    rules: str


LIBRARIES = {
    "mpich": Library("MPICH", "mpich", "mpich"),
    "openmpi": Library("Open MPI", "translated", "openmpi"),
    "standard": Library("the MPI 5 standard", "translated", "mpich"),
}
NONE = "-"


@dataclass
class Row:
    name: str
    neutral: str
    openmpi: str
    standard: str
    mpich: str


@dataclass
class Section:
    name: str
    kind: str
    size: int
    rows: list[Row]


def read_constants() -> list[Section]:
    sections = []
    for line in (BINDINGS / "abi/constants.txt").read_text().splitlines():
        if line.startswith("["):
            name, kind, *size = line.strip("[]").split()
            sections.append(Section(name, kind, int(*size), []))
        elif line and not line.startswith("#"):
            sections[-1].rows.append(Row(*line.split()))
    return sections


def jumps(listing: Path, library: str) -> str:
    lines = []
    for name, entry, *announces in read_rows(listing):
        names = [name, name[1:]] if name.startswith("PMPI") else [name]
        # Open MPI 4 has the persistent collectives as an extension.
        if library == "openmpi" and re.fullmatch(r"PMPI_\w+_init", name):
            names += [name.replace("MPI_", "MPIX_") for name in names]
        lines += [f".globl {symbol}; .type {symbol}, @function; {symbol}:" for symbol in names]
        if announces:
            lines.append("mov emu_announced_abi@GOTPCREL(%rip), %r11; lea emu_own_abi(%rip), %r10; mov %r10, (%r11)")
        lines.append(f"jmp *{entry.replace('FAMILY', LIBRARIES[library].family)}@GOTPCREL(%rip)")
        lines += [f".size {symbol}, . - {symbol}" for symbol in names]
    return 'asm(R"(\n.pushsection .text\n.cfi_startproc\n' + "\n".join(lines) + '\n.cfi_endproc\n.popsection\n)");\n'


def same_values(sections: list[Section]) -> str:
    """What MPICH lacks goes unchecked, and so does the one handle that is a pointer."""
    text = '#include "preload/bindings/libraries/mpich.h"\nconstexpr const Translation* kTranslation = nullptr;\n'
    for section in sections:
        for row in section.rows if section.kind in ("handles", "values", "bits") and section.name != "File" else []:
            if NONE not in (row.neutral, row.mpich):
                text += f"static_assert({row.name} == {row.neutral});\n"
    return text


def translation(sections: list[Section], library: str) -> str:
    text = members = ""
    for section in sections:
        constants = []
        for row in section.rows:
            native, _, integer = getattr(row, library).partition(":")
            if native == NONE:
                continue
            if section.kind != "handles":
                text += f"#define {row.name} ({native})\n"
            elif library == "openmpi":
                text += f'extern "C" {{ alignas(16) char {native}[{section.size}]; }}\n'
                native, integer = f"reinterpret_cast<std::intptr_t>({native})", integer or "-1"
            if row.neutral != NONE:
                constants.append(f"{{{native}, {row.neutral}, {integer or native}}},\n")
        if section.kind in ("handles", "values", "bits"):
            text += f"const Constant kOf{section.name}[] = {{\n{''.join(constants)}}};\n"
            members += f".{section.name} = kOf{section.name}, "
    return text + f"const Translation kAll{{{members}}};\nconstexpr const Translation* kTranslation = &kAll;\n"


def error_classes(sections: list[Section]) -> str:
    rows = [row for section in sections if section.kind == "classes" for row in section.rows if row.neutral != NONE]
    text = "constexpr Abi::ClassNumber kErrorClasses[] = {\n"
    for row in rows:
        text += f"#ifndef {row.name}\n#define {row.name} MPI_ERR_OTHER\n#endif\n"
        text += f"{{mpi::ErrorClass::{row.neutral}, {row.name}}},\n"
    return text + "};\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("listing", type=Path, help="of the shim's entries")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()

    library, sections = LIBRARIES[options.library], read_constants()
    options.output.write_text(
        '#include "preload/bindings/libraries/needs.h"\nusing namespace emu;\nusing namespace emu::shim;\n'
        + f'constexpr const char *kLibrary = "{library.title}", *kRules = "{library.rules}";\n'
        + f"constexpr bool kIsTranslated = {str(library.family == 'translated').lower()};\n"
        + (same_values(sections) if library.family == "mpich" else translation(sections, options.library))
        + error_classes(sections)
        + '#include "preload/bindings/libraries/description.inc"\n'
        + jumps(options.listing, options.library)
    )


if __name__ == "__main__":
    main()
