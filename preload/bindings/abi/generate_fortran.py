#!/usr/bin/env python3
"""Writes the source of the library that stands in for Open MPI's libmpi_mpifh, from MPI's C prototypes.

mpif.h and `use mpi` call it directly, and `use mpi_f08` through a library of Open MPI's that only passes its
arguments on, up to version 5; see libraries/fortran_2008.inc for later ones. As in Open MPI, each function calls the
PMPI_ one of C.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from generate_library import NONE, read_constants
from prototypes import BINDINGS, Parameter, Prototype, read_prototypes

BY_HAND = BINDINGS / "libraries/fortran_by_hand.inc"
# The names in MPI_Comm_c2f and its like, by the names of the sections of constants.txt.
KINDS = {"Datatype": "Type", "Window": "Win"}
HANDLE_TYPES = {
    f"MPI_{kind}": kind
    for kind in ["Comm", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Session", "Win"]
}
HANDLE_TYPES |= {"MPI_Datatype": "Type"}
WIDE_TYPES = {"MPI_Aint", "MPI_Count", "MPI_Offset"}
ONLY_IN_C = re.compile(r"MPI_T_|MPIX_(?!Comm_)|_(c|c2f|f2c|c2f08|f082c|toint|fromint|errhandler_x)$")
# MPI 1 took addresses as plain integers.
NARROW = {"MPI_Type_extent", "MPI_Type_hindexed", "MPI_Type_hvector", "MPI_Type_lb", "MPI_Type_struct", "MPI_Type_ub"}
# C counts the terminator in these.
LENGTHS = {"MPI_Info_get_string.buflen", "MPI_Session_get_nth_pset.pset_len"}
ALSO_WITH_POINTER = {"alloc_mem", "win_allocate", "win_allocate_shared", "win_shared_query"}
SIZES = {"character": 1, "logical": 4}
SIZES |= {f"int{bits}": bits // 8 for bits in (8, 16, 32, 64)}
SIZES |= {f"real{bits}": bits // 8 for bits in (16, 32, 64, 128)}
SIZES |= {f"complex{bits}": bits // 4 for bits in (16, 32, 64, 128)}
LARGEST_RANK = 15
# The functions of which Open MPI 6 has a form for mpi_f08 that reads inside its objects.
COLLECTIVES = re.compile(
    r"mpi_i?(neighbor_)?(bcast|(all)?gatherv?|scatterv?|alltoall[vw]?|(all)?reduce|reduce_scatter(_block)?|(ex)?scan)"
    r"(_init)?(_c)?"
)
OF_REQUESTS = ["waitall", "testany", "request_get_status_all", "request_get_status_any", "request_get_status_some"]


@dataclass
class Wrapper:
    """The pieces of one function, to which each parameter adds."""

    prototype: Prototype
    declared: list[str] = field(default_factory=list)
    lengths: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def length_of(self, array: str) -> str:
        if array not in ("sendtypes", "recvtypes"):
            return next(
                f"*{p.name}" for p in self.prototype.parameters if re.fullmatch("(in)?count|max_datatypes", p.name)
            )
        if "eighbor" in self.prototype.name:
            return f"neighbours_of(*comm, {int(array == 'sendtypes')})"
        return "sendbuf == &mpi_fortran_in_place_ ? 0 : peers_of(*comm)" if array == "sendtypes" else "peers_of(*comm)"

    def add_converted(self, parameter: Parameter, type_in_c: str, convert_in: str, convert_out: str) -> None:
        name = parameter.name
        if parameter.is_array:
            each = f"for (size_t i = 0; i < c_{name}_count; ++i)"
            self.before.append(f"const int length_of_{name} = {self.length_of(name)};")
            self.before.append(f"WORDS({type_in_c}, c_{name}, length_of_{name});")
            self.before.append(f"{each} c_{name}[i] = {convert_in}({name}[i]);")
            self.passed.append(f"c_{name}")
            if not parameter.is_constant and "_struct" not in self.prototype.name:
                self.after.append(
                    f"{each} if (c_{name}[i] != {convert_in}({name}[i])) {name}[i] = {convert_out}(c_{name}[i]);"
                )
        elif parameter.stars:
            self.before.append(f"{type_in_c} c_{name} = {convert_in}(*{name}), was_{name} = c_{name};")
            self.passed.append(f"&c_{name}")
            self.after.append(f"if (c_{name} != was_{name}) *{name} = {convert_out}(c_{name});")
        else:
            self.passed.append(f"{convert_in}(*{name})")

    def add_text(self, parameter: Parameter) -> None:
        name = parameter.name
        self.declared.append(f"char* {name}")
        self.lengths.append(f"int length_of_{name}")
        self.passed.append(f"c_{name}")
        if parameter.is_constant:
            self.before.append(f"char* c_{name} = text_in({name}, length_of_{name});")
            self.after.append(f"free(c_{name});")
        else:
            self.before.append(f"char c_{name}[kLongestText + 1] = {{kUnwritten}};")
            self.after.append(f"text_out(c_{name}, {name}, length_of_{name});")

    def add_integer(self, parameter: Parameter) -> None:
        name = parameter.name
        if "weights" in name:
            self.passed.append(f"weights_in({name})")
        else:
            self.passed.append(name if parameter.stars or parameter.is_array else f"*{name}")
        if f"{self.prototype.name}.{name}" in LENGTHS:
            self.before.append(f"*{name} += *{name} > 0;")
            self.after.append(f"*{name} -= *{name} > 0;")
        elif name in ("indx", "index") and self.prototype.name.endswith("any"):
            self.after.append(f"*{name} += *{name} >= 0;")
        elif name == "array_of_indices":
            self.after.append(f"for (int i = 0; i < *outcount && i < *incount; ++i) ++{name}[i];")

    def add(self, parameter: Parameter) -> None:
        name, is_wide = parameter.name, parameter.type in WIDE_TYPES and self.prototype.name not in NARROW
        if name in ("argc", "argv"):
            self.passed.append("0")
        elif parameter.type == "char":
            self.add_text(parameter)
        elif parameter.type == "void":
            self.declared.append(f"void* {name}")
            self.passed.append(f"buffer_in({name})")
        else:
            self.declared.append(f"{'Wide' if is_wide else 'int'}* {name}")
            if kind := HANDLE_TYPES.get(parameter.type):
                self.add_converted(parameter, "Handle", f"{kind}_in", f"{kind}_out")
            elif parameter.type in ("MPI_Status", "MPI_F08_status"):
                self.passed.append(f"unless_ignored({name})")
            elif parameter.type in WIDE_TYPES and not is_wide:
                self.add_converted(parameter, "Wide", "(Wide)", "(int)")
            else:
                self.add_integer(parameter)

    def definition(self, name: str) -> str:
        for parameter in self.prototype.parameters:
            self.add(parameter)
        call = f"P{self.prototype.name}({', '.join(self.passed)});"
        if self.prototype.result != "int":
            return f"{c_type(self.prototype.result)} {name}({', '.join(self.declared) or 'void'}) {{ return {call} }}\n"
        body = "\n  ".join([*self.before, f"*ierror = {call}", *self.after])
        return f"void {name}({', '.join([*self.declared, 'int* ierror', *self.lengths])}) {{\n  {body}\n}}\n"


def c_type(name: str) -> str:
    return (
        "Wide" if name in WIDE_TYPES else "Handle" if name in HANDLE_TYPES else "double" if name == "double" else "int"
    )


def declaration(prototype: Prototype) -> str:
    types = ["void*" if p.stars or p.is_array else c_type(p.type) for p in prototype.parameters]
    return f"{c_type(prototype.result)} P{prototype.name}({', '.join(types) or 'void'});\n"


def aliases(symbols: list[str], target: str) -> str:
    return "".join(f'asm(".globl {symbol}; .set {symbol}, {target}");\n' for symbol in symbols if symbol != target)


def manglings(name: str) -> list[str]:
    """As the compilers spell MPI_NAME and PMPI_NAME."""
    spellings = [name, name + "_", name + "__"]
    return [*spellings, *(f"p{spelling}" for spelling in spellings), name.upper(), "P" + name.upper()]


def names_of(name: str) -> str:
    """Of the function that Open MPI calls ompi_NAME_f, for a name such as mpi_send."""
    symbols = manglings(name)
    if name.removeprefix("mpi_") in ALSO_WITH_POINTER:
        symbols += manglings(f"{name}_cptr")
    if name.startswith("mpi_") and name.endswith("_init") and name != "mpi_init":
        symbols += [*manglings(name.replace("mpi_", "mpix_")), f"o{name.replace('mpi_', 'mpix_')}_f"]
    return aliases(symbols, f"o{name}_f")


def handles() -> str:
    text = ""
    for section in (section for section in read_constants() if section.kind == "handles"):
        numbered = [row.openmpi.split(":") for row in section.rows if row.openmpi != NONE and ":" in row.openmpi]
        text += "".join(f"extern char {symbol}[];\n" for symbol, _ in numbered)
        text += f"HANDLES({KINDS.get(section.name, section.name)}, {', '.join(f'[{n}] = {s}' for s, n in numbered)})\n"
    return text


def sizes() -> str:
    text = ""
    for kind, size in SIZES.items():
        text += f"void size_of_{kind}(void* x, int* size, int* error) {{ *size = {size}; *error = 0; }}\n"
        shapes = ["scalar", *(f"r{rank}" for rank in range(1, LARGEST_RANK + 1))]
        text += aliases([f"{p}mpi_sizeof_{kind}_{shape}_" for p in ("", "p") for shape in shapes], f"size_of_{kind}")
    return text


def collective_of_2008(prototype: Prototype) -> str:
    """Takes descriptors in place of buffers, and passes the rest on to the function of mpif.h."""
    name = prototype.name.lower()
    is_large = name.endswith("_c")
    plain = f"o{name}_f"
    wrapper = Wrapper(prototype)
    definition = wrapper.definition(plain)
    text = f"{declaration(prototype)}static {definition}" if is_large else ""

    names = [parameter.name for parameter in prototype.parameters]
    buffers = [parameter.name for parameter in prototype.parameters if parameter.type == "void"]
    # The buffer that has one rank's part, and the one that has a part for each rank or the result.
    own, whole = ("recv", "send") if "scatter" in name else ("send", "recv")
    matters = {"buffer": "*root != kNoProcess", f"{own}buf": "*root >= 0", f"{whole}buf": "is_root(*root, *comm)"}
    body = []
    for buffer in buffers:
        condition = matters[buffer] if "root" in names else "1"
        if buffer == "buffer":
            body.append(f"AS_ONE_ITEM(buffer, count, datatype, {condition})")
        elif buffer == f"{own}buf" and f"{own}type" in names and "alltoall" not in name:
            body.append(f"AS_ONE_ITEM({buffer}, {own}count, {own}type, {condition})")
        else:
            body.append(f"WITHOUT_GAPS({buffer}, {condition});")
    body.append(f"{plain}({', '.join(f'{each}->first' if each in buffers else each for each in names)}, ierror);")
    declared = ", ".join(wrapper.declared).replace("void*", "const Array*")
    symbol = f"o{name.removesuffix('_c')}_wrapper_f08{'_c' * is_large}"
    return text + f"void {symbol}({declared}, int* ierror) {{\n  " + "\n  ".join(body) + "\n}\n"


def functions_of_2008() -> str:
    text = '#include "preload/bindings/libraries/fortran_2008.inc"\n'
    text += "".join(aliases([f"ompi_{name}_wrapper_f08"], f"ompi_{name}_f") for name in OF_REQUESTS)
    collectives = [prototype for name, prototype in read_prototypes().items() if COLLECTIVES.fullmatch(name.lower())]
    return text + "".join(map(collective_of_2008, collectives))


def main(output: Path) -> None:
    prototypes = [prototype for name, prototype in read_prototypes().items() if not ONLY_IN_C.search(name)]
    source = BY_HAND.read_text()
    by_hand = re.findall(r"^void ompi_(\w+)_f\(", source, re.MULTILINE)
    for arguments in re.findall(r"^[A-Z_]+\((.*)\)$", source, re.MULTILINE):
        by_hand += re.findall(r"\b[a-z]+_\w+", arguments)

    text = '#include "preload/bindings/libraries/fortran.h"\n#pragma GCC diagnostic ignored "-Wunused-parameter"\n'
    text += handles() + "".join(map(declaration, prototypes))
    text += '#include "preload/bindings/libraries/fortran_by_hand.inc"\n'
    text += "".join(names_of(f"mpi_{name}") for name in by_hand)
    for prototype in prototypes:
        name = prototype.name.lower()
        if name.removeprefix("mpi_") in by_hand:
            continue
        text += Wrapper(prototype).definition(f"o{name}_f")
        text += names_of(name)
    output.write_text(text + functions_of_2008() + sizes())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
