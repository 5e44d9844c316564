// HPL's records as they lie in memory, from version 2.0 to 2.3, when built with MPICH.
#pragma once

#include <cstdio>

namespace emu::shim::hpl {

using MpiHandle = int;

// HPL_T_test
struct Test {
  double epsilon;
  double threshold;
  std::FILE* output;
  int failed, passed, skipped, total;
};

// The start of HPL_T_grid.
struct Grid {
  MpiHandle communicators[3];
  int order;
  int rank;
  int my_row, my_column;
  int rows, columns;
  int size;
};

// HPL_T_palg
struct Algorithm {
  int variants[6];
  void* functions[3];
  int swap, swap_threshold, equilibrate;
  int alignment;  // in doubles
};

// The start of HPL_T_pmat.
struct Matrix {
  double* elements;
  double* solution;
  int order;
  int block;
};

// HPL_T_panel
struct Panel {
  const Grid* grid;
  const Algorithm* algorithm;
  const Matrix* matrix;
  double* trailing;   // A
  double* workspace;  // WORK, which holds the next five
  double* lower;      // L2
  double* triangle;   // L1
  double* pivots;     // DPIV, the global row chosen for each column
  double* status;     // DINFO
  double* upper;      // U
  int* indices;       // IWORK
  void* broadcast_buffers[2];
  int broadcast_counts[2];
  MpiHandle broadcast_types[2];
  MpiHandle request;
  int mpi_status[5];
  int block, width;                         // nb, jb
  int rows, columns;                        // m, n
  int first_row, first_column;              // ia, ja
  int local_rows, local_columns;            // mp, nq
  int first_local_row, first_local_column;  // ii, jj
  int leading_dimension;
  int owner_row, owner_column;  // prow, pcol
  int tag;
};

// Rows are dealt to the grid's rows a block at a time, and so are columns.
struct BlockCyclic {
  int block;
  int processes;

  int owner(int index) const { return index / block % processes; }

  // How many of the indices below `end` that process has; for one of its own, this is the local index.
  int count_below(int end, int process) const {
    const int blocks = end / block;
    const int whole = blocks / processes + (process < blocks % processes ? 1 : 0);
    return whole * block + (process == blocks % processes ? end % block : 0);
  }
};

}  // namespace emu::shim::hpl
