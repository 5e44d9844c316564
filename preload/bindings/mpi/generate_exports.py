#!/usr/bin/env python3
"""Writes an ABI's exported MPI functions, from the two tables beside this script and the ABI's prototypes.

Each unit includes its sources, and then exports the functions that they define, so that those can be inlined and
can be templates over the ABI's views. One more unit has every other function of the header, and their names.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from function_table import Function, read_functions, read_rows

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
PROTOTYPE = re.compile(r"\b(\w+)\s+(MPIX?_(?:GPU_|[A-Z])[a-z0-9_]*)\s*\(([^()]*)\)[^;{]*;")
PARAMETER = re.compile(r"(?:const )?(?P<type>\w+)\b(?P<pointer>.*?)(?P<name>\w+) ?(?P<array>(?:\[\w*\])*)")
DEFINITION = re.compile(r"^\w+ ([A-Z][a-z0-9_]*)\(", re.MULTILINE)
CONVERSIONS = {key: conversion for conversion, *keys in read_rows(HERE / "parameters.txt") for key in keys}


@dataclass
class Parameter:
    type: str
    name: str
    is_pointer: bool
    is_array: bool

    def converted(self, function: Function) -> str:
        keys = [f"{function.name}.{self.name}", self.name, self.type]
        conversion = next((CONVERSIONS[key] for key in keys if key in CONVERSIONS), None)
        if not conversion or "native" in function.traits or (conversion == "Number" and self.is_array):
            return self.name
        if conversion.islower():
            return f"convert::{conversion}({self.name})"
        if self.is_array:
            return f"converted_array<convert::{conversion}>({self.name})"
        if self.is_pointer:
            return f"variable<convert::{conversion}>({self.name}).get()"
        return f"convert::{conversion}::to_neutral({self.name})"


@dataclass
class Prototype:
    result: str
    name: str
    declarations: str

    def parameters(self) -> list[Parameter]:
        matches = [PARAMETER.fullmatch(text.strip()) for text in self.declarations.split(",")]
        return [Parameter(m["type"], m["name"], "*" in m["pointer"], bool(m["array"])) for m in matches if m]

    def export(self, body: str) -> str:
        return (
            f"EMU_EXPORT {self.result} P{self.name}({self.declarations}) {{\n  {body}\n}}\n"
            f'EMU_EXPORT {self.result} {self.name}({self.declarations}) __attribute__((alias("P{self.name}")));\n'
        )


def read_prototypes(header: Path, newer_functions: Path) -> dict[str, Prototype]:
    """The second file makes the exports the same whichever version's header we are built with."""
    found = PROTOTYPE.findall(re.sub(r"^#.*|\btypedef\b[^;]*;", "", header.read_text(), flags=re.MULTILINE))
    prototypes = {name: Prototype(result, name, " ".join(rest.split())) for result, name, rest in found}
    defined, unsupported = re.sub(r"#.*|\[defined\]", "", newer_functions.read_text()).split("[unsupported]")
    for name in defined.split():
        prototypes.pop(name, None)
    for name in unsupported.split():
        prototypes.setdefault(name, Prototype("int", name, "void"))
    return prototypes


def error_target(function: Function, parameters: list[Parameter]) -> str:
    """The first communicator, window or file that the call is given gets its errors."""
    on_file = "file" in function.traits
    types = ["MPI_File"] if on_file else ["MPI_Comm", "MPI_Win"]
    for parameter in parameters:
        if parameter.type not in types or parameter.is_array:
            continue
        to_neutral = f"convert::{CONVERSIONS[parameter.type]}::to_neutral"
        if not parameter.is_pointer:
            return f"{to_neutral}({parameter.name})"
        if parameter is parameters[0]:
            return f"{parameter.name} ? {to_neutral}(*{parameter.name}) : kCommWorld"
    return "kFileNull" if on_file else "kCommWorld"


def wrapper(function: Function, prototype: Prototype) -> str:
    parameters = prototype.parameters()
    call = f"{function.implementation}({', '.join(parameter.converted(function) for parameter in parameters)})"
    if "pure" in function.traits:
        return prototype.export(f"return result_of([&] {{ return {call}; }});")
    name = prototype.name.removeprefix("MPI_")
    serve = "serve_inline" if "hot" in function.traits and name == function.name else "serve"
    body = f"return {serve}(descriptors::{name}, {error_target(function, parameters)}, [=] {{ return {call}; }});"
    if "idle" in function.traits:
        body = f"const IdleCall idle;\n  {body}"
    if "threads" in function.traits:
        on_thread = f"serve_on_thread(descriptors::{name}, [=] {{ return on_thread::{call}; }})"
        body = f"if (on_rank_thread()) return {on_thread};\n  {body}"
    return prototype.export(body)


def write_unit(path: Path, includes: list[Path], definitions: list[str]) -> None:
    text = "".join(f'#include "{include.resolve().relative_to(ROOT)}"\n' for include in includes)
    text += '#include "preload/core/interposing.h"\n#pragma GCC diagnostic ignored "-Wunused-parameter"\n'
    text += "using namespace emu::shim;\n" + "".join(definitions)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the ABI's: abi.h, header.h, conversions.h and newer_functions.txt")
    parser.add_argument("prototypes", type=Path, help="its header, preprocessed")
    parser.add_argument("unsupported", type=Path, help="the unit to write for the functions that the table lacks")
    parser.add_argument("--unit", type=Path, nargs="+", action="append", help="a unit to write, and its sources")
    options = parser.parse_args()

    prototypes = read_prototypes(options.prototypes, options.folder / "newer_functions.txt")
    functions = read_functions(HERE / "functions.txt")
    headers = [HERE / "descriptors.inc", HERE / "entry/serve.h", HERE / "environment/on_thread.h"]
    for unit, *sources in options.unit:
        defined = {name for source in sources for name in DEFINITION.findall(source.read_text())}
        wrappers = [
            wrapper(function, prototypes.pop(symbol))
            for function in functions
            for symbol in (f"MPI_{function.name}", f"MPI_{function.name}_c")
            if function.implementation in defined and symbol in prototypes
        ]
        write_unit(unit, [*sources, *headers, options.folder / "conversions.h"], wrappers)
    for function in functions:
        if f"MPI_{function.name}" in prototypes:
            sys.exit(f"functions.txt: no source defines {function.implementation}")

    stubs = [prototype.export(f'stop_unsupported("{name}");') for name, prototype in prototypes.items()]
    names = ", ".join(f'"{name}"' for name in prototypes)
    stubs.append(f"constexpr const char* kUnsupported[] = {{{names}}};\n")
    stubs.append("std::span<const char* const> emu::shim::unsupported_functions() { return kUnsupported; }\n")
    write_unit(options.unsupported, [HERE / "stops.h", options.folder / "abi.h", options.folder / "header.h"], stubs)


if __name__ == "__main__":
    main()
