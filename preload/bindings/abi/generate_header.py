#!/usr/bin/env python3
"""Writes FOLDER/ABI/mpi.h for each ABI, with as much as our own code needs: generate_header.py FOLDER

Further arguments are ignored."""

import sys
from pathlib import Path

from generate_exports import write_if_new
from generate_library import LIBRARIES, NONE, Section, read_constants
from prototypes import read_signatures

STATUS_FIELDS = {
    "mpich": "int count_lo, count_hi_and_cancelled, MPI_SOURCE, MPI_TAG, MPI_ERROR;",
    "openmpi": "int MPI_SOURCE, MPI_TAG, MPI_ERROR, cancelled; unsigned long size;",
    "standard": "int MPI_SOURCE, MPI_TAG, MPI_ERROR, internal[5];",
}
TOOL_HANDLES = ["enum", "cvar_handle", "pvar_handle", "pvar_session", "event_registration", "event_instance"]
START = """#pragma once
#pragma GCC system_header
#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif
// For code that must load beside an older library, which lacks some of these.
#ifdef EMU_WEAK_MPI
#define EMU_IMPORTED __attribute__((weak))
#else
#define EMU_IMPORTED
#endif
typedef long MPI_Aint, MPI_Count, MPI_Offset;
typedef int MPI_Fint, MPI_T_cb_safety, MPI_T_source_order, MPIX_Grequest_class;
#define MPI_UNDEFINED (-32766)
#define MPI_BOTTOM ((void*)0)
"""
MPICH_VARIABLES = """extern int *const MPI_UNWEIGHTED EMU_IMPORTED, *const MPI_WEIGHTS_EMPTY EMU_IMPORTED;
extern const MPI_T_pvar_handle MPI_T_PVAR_ALL_HANDLES;
extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
"""
END = "#ifdef __cplusplus\n}\n#endif\n#pragma GCC visibility pop\n"


def statuses_and_addresses(abi: str) -> list[str]:
    in_place, ignored = (-1, 1) if abi == "mpich" else (1, 0)
    return [
        *(f"typedef struct {name} {{ {STATUS_FIELDS[abi]} }} {name};" for name in ("MPI_Status", "MPI_F08_status")),
        f"#define MPI_IN_PLACE ((void*){in_place})",
        *(f"#define MPI_{name}_IGNORE ((MPI_Status*){ignored})" for name in ("STATUS", "STATUSES")),
    ]


def constants(section: Section, abi: str) -> list[str]:
    values = {row.name: getattr(row, abi).partition(":")[0] for row in section.rows if getattr(row, abi) != NONE}
    if section.kind != "handles":
        return [f"#define {name} ({value})" for name, value in values.items()]
    handle = "MPI_" + section.name.replace("Window", "Win")
    is_integer = abi == "mpich" and section.name != "File"
    lines = [f"typedef int {handle};" if is_integer else f"typedef struct {handle}_object* {handle};"]
    if abi == "openmpi":
        lines += [f"extern char {symbol}[] EMU_IMPORTED;" for symbol in values.values()]
    return lines + [f"#define {name} (({handle}){value})" for name, value in values.items()]


def header(abi: str) -> str:
    lines = [START, *statuses_and_addresses(abi)]
    lines += [f"typedef struct MPI_T_{name}_object* MPI_T_{name};" for name in TOOL_HANDLES]
    lines += [line for section in read_constants() for line in constants(section, abi)]
    lines += [MPICH_VARIABLES] if abi == "mpich" else []
    lines += [f"typedef {p.result} {p.name}({p.declarations});" for p in read_signatures("callbacks").values()]
    for p in read_signatures("functions").values():
        lines += [f"{p.result} {prefix}{p.name}({p.declarations}) EMU_IMPORTED;" for prefix in ("", "P")]
    return "\n".join([*lines, END])


def main(folder: Path) -> None:
    for abi in LIBRARIES:
        (folder / abi).mkdir(parents=True, exist_ok=True)
        write_if_new(folder / abi / "mpi.h", header(abi))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
