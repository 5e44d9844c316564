"""Divides an OpenFOAM mesh as its method `scotch` does, which is a stub in Debian although the library is there."""

import ctypes
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Labels = NDArray[np.int32]


def read_labels(path: Path) -> Labels:
    content = path.read_bytes()
    start = re.search(rb'format +binary;.*?"LSB;label=32;.*?\n(\d+)\n\(', content, re.DOTALL)
    assert start, f"{path} is no binary list of 32-bit labels"
    return np.frombuffer(content, "<i4", int(start[1]), start.end())


def parts_of_cells(mesh: Path, count: int) -> Labels:
    owners, neighbours = read_labels(mesh / "owner"), read_labels(mesh / "neighbour")
    cells = int(max(owners.max(), neighbours.max())) + 1
    # The inner faces come first.
    faces = csr_matrix((np.ones(len(neighbours)), (owners[: len(neighbours)], neighbours)), (cells, cells))
    graph = faces + faces.T
    starts, ends, parts = graph.indptr.astype(np.int32), graph.indices.astype(np.int32), np.zeros(cells, np.int32)

    ctypes.CDLL("libscotcherr-7.0.so", ctypes.RTLD_GLOBAL)
    scotch = ctypes.CDLL("libscotch-7.0.so")
    assert scotch.SCOTCH_numSizeof() == parts.itemsize
    its_graph, strategy = (ctypes.create_string_buffer(4096) for _ in range(2))  # more than either takes
    statuses = [
        scotch.SCOTCH_graphInit(its_graph),
        scotch.SCOTCH_stratInit(strategy),
        scotch.SCOTCH_graphBuild(its_graph, 0, cells, starts.ctypes, None, None, None, len(ends), ends.ctypes, None),
        scotch.SCOTCH_graphPart(its_graph, count, strategy, parts.ctypes),
    ]
    scotch.SCOTCH_stratExit(strategy)
    scotch.SCOTCH_graphExit(its_graph)
    assert not any(statuses), f"Scotch could not divide {mesh}"
    return parts


def write_decomposition(case: Path, ranks: int) -> None:
    """For decomposePar to carry out."""
    parts = parts_of_cells(case / "constant/polyMesh", ranks)
    header = "FoamFile {{ version 2.0; format ascii; class {}; object {}; }}\n"
    (case / "constant/parts").write_text(
        header.format("labelList", "parts") + f"{len(parts)}({' '.join(map(str, parts.tolist()))})\n"
    )
    (case / "system/decomposeParDict").write_text(
        header.format("dictionary", "decomposeParDict")
        + f'numberOfSubdomains {ranks}; method manual; coeffs {{ dataFile "parts"; }}\n'
    )
