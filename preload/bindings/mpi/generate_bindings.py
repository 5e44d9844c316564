#!/usr/bin/env python3
"""Writes the exported MPI symbols from the table of functions and MPICH's preprocessed header.

Usage: generate_bindings.py TABLE NEWER_TABLE HEADER OUTPUT_FOLDER SOURCE...

Each SOURCE gets NAME.exports.inc, with the wrappers of the functions that it defines. It includes that file
at its end, so that they are inlined. unsupported.exports.inc has all the other functions, and their names.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

PROTOTYPE = re.compile(r"\b(\w+)\s+(MPIX?_(?:GPU_|[A-Z])[a-z0-9_]*)\s*\(([^()]*)\)[^;{]*;")
DEFINITION = re.compile(r"^(?:void|int|double|MPI_\w+) ([A-Z][a-z0-9_]*)\(", re.MULTILINE)


@dataclass
class Prototype:
    result: str
    name: str
    parameters: list[str]

    def arguments(self) -> list[str]:
        return [re.findall(r"(\w+)\s*(?:\[\w*\])*$", p)[0] for p in self.parameters if p not in ("void", "...")]

    def error_target(self) -> str:
        """The first communicator, window or file that the call is given gets its errors."""
        on_file = self.name.startswith(("MPI_File_", "MPI_Register_datarep"))
        for parameter in self.parameters:
            match = re.fullmatch(r"(\w+)\s*(\*?)\s*(\w+)", parameter)
            if not match or match[1] not in (("MPI_File",) if on_file else ("MPI_Comm", "MPI_Win")):
                continue
            if not match[2]:
                return f"number_of({match[3]})"
            if parameter == self.parameters[0]:
                return f"number_behind({match[3]})"
        return "number_of(MPI_FILE_NULL)" if on_file else "MPI_COMM_WORLD"

    def export(self, body: str) -> str:
        parameters = ", ".join(self.parameters)
        return (
            f"EMU_EXPORT {self.result} P{self.name}({parameters}) {{ {body} }}\n"
            f'EMU_EXPORT {self.result} {self.name}({parameters}) __attribute__((alias("P{self.name}")));\n'
        )


def read_prototypes(header: Path) -> dict[str, Prototype]:
    found = PROTOTYPE.findall(re.sub(r"^#.*|\btypedef\b[^;]*;", "", header.read_text(), flags=re.MULTILINE))
    return {
        name: Prototype(result, name, [" ".join(p.split()) for p in rest.split(",")]) for result, name, rest in found
    }


def read_table(table: Path) -> dict[str, list[str]]:
    rows = [line.split() for line in table.read_text().splitlines() if line and line[0] not in "#["]
    return {name: traits for name, *traits in rows}


def reconcile_with_newer(prototypes: dict[str, Prototype], table: Path) -> None:
    """The exports are the same whichever version's header we are built with."""
    defined, unsupported = re.sub(r"#.*|\[defined\]", "", table.read_text()).split("[unsupported]")
    for name in defined.split():
        prototypes.pop(name, None)
    for name in unsupported.split():
        prototypes.setdefault(name, Prototype("int", name, ["void"]))


def wrapper(prototype: Prototype, implementation: str, traits: list[str]) -> str:
    call = f"{implementation}({', '.join(prototype.arguments())})"
    if "pure" in traits:
        return prototype.export(f"return result_of([&] {{ return {call}; }});")
    when = "When::Anytime" if "anytime" in traits else "When::Initialized"
    body = f'return serve<{when}>("{prototype.name}", {prototype.error_target()}, [&] {{ return {call}; }});'
    if "threads" in traits:
        on_thread = f'serve_on_thread("{prototype.name}", [&] {{ return on_thread::{call}; }})'
        body = f"if (on_rank_thread()) return {on_thread}; {body}"
    return prototype.export(body)


def write_if_changed(path: Path, wrappers: list[str]) -> None:
    text = '#pragma GCC diagnostic ignored "-Wunused-parameter"\nusing namespace emu::shim;\n' + "".join(wrappers)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main(table: Path, newer_table: Path, header: Path, output: Path, *sources: Path) -> None:
    prototypes = read_prototypes(header)
    reconcile_with_newer(prototypes, newer_table)
    source_of = {name: source.stem for source in sources for name in DEFINITION.findall(source.read_text())}
    wrappers: dict[str, list[str]] = {source.stem: [] for source in sources}
    for name, traits in read_table(table).items():
        implementation = next((trait[1:] for trait in traits if trait[0] == "="), name)
        if f"MPI_{name}" not in prototypes:
            sys.exit(f"{table}: MPICH has no MPI_{name}")
        if implementation not in source_of:
            sys.exit(f"{table}: no source defines {implementation}")
        for symbol in [f"MPI_{name}", f"MPI_{name}_c"]:
            if symbol in prototypes:
                wrappers[source_of[implementation]].append(wrapper(prototypes.pop(symbol), implementation, traits))
    wrappers["unsupported"] = [rest.export(f'stop_unsupported("{rest.name}");') for rest in prototypes.values()]
    names = ", ".join(f'"{name}"' for name in prototypes)
    wrappers["unsupported"].append(f"constexpr const char* kUnsupportedFunctions[] = {{{names}}};\n")
    for stem, texts in wrappers.items():
        write_if_changed(output / f"{stem}.exports.inc", texts)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
