#!/usr/bin/env python3
"""Writes as much of the standard ABI's mpi.h as the recorder needs: MPICH's prototypes, with that ABI's values."""

import re
import sys
from pathlib import Path

from generate_library import NONE, read_constants
from prototypes import read_prototypes

TYPES = """#pragma once
#include <stdint.h>
typedef intptr_t MPI_Aint;
typedef int64_t MPI_Count, MPI_Offset;
typedef struct { int MPI_SOURCE, MPI_TAG, MPI_ERROR, internal[5]; } MPI_Status;
typedef int MPI_Grequest_query_function(void*, MPI_Status*);
typedef int MPI_Grequest_free_function(void*);
typedef int MPI_Grequest_cancel_function(void*, int);
#define MPI_UNDEFINED (-32766)
#define MPI_IN_PLACE ((void*)1)
#define MPI_STATUS_IGNORE ((MPI_Status*)0)
#define MPI_STATUSES_IGNORE ((MPI_Status*)0)
"""


def main() -> None:
    prototypes, output = map(Path, sys.argv[1:])
    lines, known = [TYPES], {"int", "char", "void", "double", *re.findall(r"MPI_\w+", TYPES)}
    for section in read_constants():
        cast = ""
        if section.kind == "handles":
            known.add(name := "MPI_" + section.name.replace("Window", "Win"))
            lines.append(f"typedef struct {name}_object* {name};")
            cast = f"({name})"
        lines += [f"#define {row.name} ({cast}{row.standard})" for row in section.rows if row.standard != NONE]
    for prototype in read_prototypes(prototypes).values():
        if {prototype.result, *(parameter.type for parameter in prototype.parameters())} <= known:
            lines += [f"{prototype.result} {prefix}{prototype.name}({prototype.declarations});" for prefix in ("", "P")]
    output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
