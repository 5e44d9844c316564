#!/usr/bin/env python3
"""Writes the shim's entries, which the libraries of the ABIs jump to, from the tables of mpi/ and the prototypes.

Each unit includes its sources, and then has an entry for each function that they define and each family of
conversions. So those functions can be inlined, and can be templates over a family's views. One more unit has every
other function that has a prototype.
"""

import argparse
import re
import sys
from pathlib import Path

from function_table import Function, read_functions, read_rows
from prototypes import BINDINGS, Parameter, Prototype, read_prototypes

ROOT = BINDINGS.parents[1]
FAMILIES = ["mpich", "translated"]
DEFINITION = re.compile(r"^\w+ ([A-Z][a-z0-9_]*)\(", re.MULTILINE)
HAND_WRITTEN = re.compile(r"^ENTRY\([\w*]+, (\w+)", re.MULTILINE)
HANDLE_KINDS = re.compile(r"^FORMS_OF_HANDLE\((\w+)", re.MULTILINE)
CONVERSIONS = {key: conversion for conversion, *keys in read_rows(BINDINGS / "mpi/parameters.txt") for key in keys}


def converted(parameter: Parameter, function: Function) -> str:
    keys = [f"{function.name}.{parameter.name}", parameter.name, parameter.type]
    conversion = next((CONVERSIONS[key] for key in keys if key in CONVERSIONS), None)
    if not conversion or "native" in function.traits or (conversion == "Number" and parameter.is_array):
        return parameter.name
    if conversion.islower():
        return f"convert::{conversion}({parameter.name})"
    if parameter.is_array:
        return f"converted_array<convert::{conversion}>({parameter.name})"
    if parameter.stars:
        return f"variable<convert::{conversion}>({parameter.name}).get()"
    return f"convert::{conversion}::to_neutral({parameter.name})"


def error_target(function: Function, parameters: list[Parameter]) -> str:
    """The first communicator, window, session or file that the call is given gets its errors."""
    on_file = "file" in function.traits
    types = ["MPI_File"] if on_file else ["MPI_Comm", "MPI_Win", "MPI_Session"]
    for parameter in parameters:
        if parameter.type not in types or parameter.is_array:
            continue
        to_neutral = f"convert::{CONVERSIONS[parameter.type]}::to_neutral"
        if not parameter.stars:
            return f"{to_neutral}({parameter.name})"
        if parameter is parameters[0]:
            return f"{parameter.name} ? {to_neutral}(*{parameter.name}) : kCommWorld"
    return "kFileNull" if on_file else "kCommWorld"


def may_come_first(function: Function) -> bool:
    return "anytime" in function.traits or "pure" in function.traits


def body_of(function: Function, prototype: Prototype) -> str:
    parameters = prototype.parameters
    call = f"{function.implementation}({', '.join(converted(parameter, function) for parameter in parameters)})"
    if "pure" in function.traits:
        return f"return result_of([&] {{ return {call}; }});"
    name = prototype.name.removeprefix("MPI_")
    serve = "serve_inline" if "hot" in function.traits and name == function.name else "serve"
    body = f"return {serve}(descriptors::{name}, {error_target(function, parameters)}, [=] {{ return {call}; }});"
    if "idle" in function.traits:
        body = f"const IdleCall idle;\n  {body}"
    if "threads" in function.traits:
        on_thread = f"serve_on_thread(descriptors::{name}, [=] {{ return on_thread::{call}; }})"
        body = f"if (on_rank_thread()) return {on_thread};\n  {body}"
    return body


def entry(function: Function, prototype: Prototype) -> str:
    first = "follow_announced_abi();\n  " * may_come_first(function)
    head = f"ENTRY({prototype.result}, P{prototype.name}, {prototype.declarations})"
    return f"{head} {{\n  {first}{body_of(function, prototype)}\n}}\n"


def included(paths: list[Path]) -> str:
    return "".join(f'#include "{path.resolve().relative_to(ROOT)}"\n' for path in paths)


def in_family(family: str, text: str) -> str:
    return f'#define FAMILY "{family}"\nnamespace emu::shim::{family} {{\n{text}}}\n#undef FAMILY\n'


def write_if_new(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def write_unit(path: Path, sources: list[Path], entries: list[str]) -> None:
    """The sources that end in .inc are compiled in each family."""
    once = [source for source in sources if source.suffix != ".inc"]
    headers = ["abi/adapters.h", "mpi/environment/on_thread.h", *(f"{family}/conversions.h" for family in FAMILIES)]
    text = included([*once, *(BINDINGS / header for header in headers)])
    text += '#pragma GCC diagnostic ignored "-Wunused-parameter"\n'
    each = included([BINDINGS / "abi/adapters.inc", *(source for source in sources if source not in once)])
    write_if_new(path, text + "".join(in_family(family, each + "".join(entries)) for family in FAMILIES))


def write_unsupported(path: Path, names: list[str]) -> None:
    text = included([BINDINGS / "abi/adapters.h"])
    text += in_family("any", "".join(f'ENTRY(void, P{name}) {{ stop_unsupported("{name}"); }}\n' for name in names))
    quoted = ", ".join(f'"{name}"' for name in names)
    text += f"constexpr const char* kUnsupported[] = {{{quoted}}};\n"
    write_if_new(
        path, text + "std::span<const char* const> emu::shim::unsupported_functions() { return kUnsupported; }\n"
    )


def hand_written(text: str) -> dict[str, str]:
    """Each name, and its entry. The standard's integers are those of Fortran."""
    entries = {name: name for name in HAND_WRITTEN.findall(text)}
    for kind in HANDLE_KINDS.findall(text):
        for name, same in {"c2f": "c2f", "f2c": "f2c", "toint": "c2f", "fromint": "f2c"}.items():
            entries[f"PMPI_{kind}_{name}"] = f"PMPI_{kind}_{same}"
    return entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listing", type=Path, help="to write: each name, its entry, and whether it announces the ABI")
    parser.add_argument("unsupported", type=Path, help="the unit to write for the functions that the table lacks")
    parser.add_argument("--unit", type=Path, nargs="+", action="append", help="a unit to write, and its sources")
    options = parser.parse_args()

    prototypes = read_prototypes()
    functions = read_functions(BINDINGS / "mpi/functions.txt")
    listing = []
    for unit, *sources in options.unit:
        text = "".join(source.read_text() for source in sources)
        for name, symbol in hand_written(text).items():
            prototypes.pop(name.removeprefix("P"), None)
            listing.append(f"{name} {symbol}.FAMILY announces")
        defined, entries = set(DEFINITION.findall(text)), []
        for function in functions:
            for name in (f"MPI_{function.name}", f"MPI_{function.name}_c"):
                if function.implementation in defined and name in prototypes:
                    entries.append(entry(function, prototypes.pop(name)))
                    listing.append(f"P{name} P{name}.FAMILY {'announces' * may_come_first(function)}")
        write_unit(unit, sources, entries)
    for function in functions:
        if f"MPI_{function.name}" in prototypes:
            sys.exit(f"functions.txt: no source defines {function.implementation}")

    write_unsupported(options.unsupported, list(prototypes))
    listing += [f"P{name} P{name}.any" for name in prototypes]
    write_if_new(options.listing, "".join(f"{line}\n" for line in listing))


if __name__ == "__main__":
    main()
