// HPL's records as they lie in memory, from version 2.0 to 2.3. The sizes of their handles and statuses
// depend on the ABI.
#pragma once

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstring>

#include "preload/bindings/mpi/abi.h"

namespace emu::shim::hpl {

// HPL_T_test
struct Test {
  double epsilon;
  double threshold;
  std::FILE* output;
  int failed, passed, skipped, total;
};

// What follows the three communicators in HPL_T_grid.
struct Grid {
  int order;
  int rank;
  int my_row, my_column;
  int rows, columns;
  int size;
};

// A pointer to an HPL_T_grid, and passed as one.
struct GridPointer {
  const Grid* operator->() const {
    return reinterpret_cast<const Grid*>(record + 3 * program_abi().handle_bytes);
  }
  const Grid& operator*() const { return *operator->(); }
  bool operator==(const GridPointer&) const = default;

  const std::byte* record;
};

// HPL_T_palg
struct Algorithm {
  int broadcast;
  int other_variants[5];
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

// The end of HPL_T_panel.
struct Shape {
  int block, width;                         // nb, jb
  int rows, columns;                        // m, n
  int first_row, first_column;              // ia, ja
  int local_rows, local_columns;            // mp, nq
  int first_local_row, first_local_column;  // ii, jj
  int leading_dimension;
  int owner_row, owner_column;  // prow, pcol
  int tag;
  int lower_dimension, broadcast_length;  // ldl2, len
};

// HPL_T_panel
struct Panel {
  GridPointer grid;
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
  // Two datatypes, a request and a status; then the shape. Only a copy has all of these bytes.
  std::array<std::byte, 3 * sizeof(void*) + 32 + sizeof(Shape)> rest;

  Panel(const Panel& other) {
    std::memcpy(static_cast<void*>(this), static_cast<const void*>(&other),
                offsetof(Panel, rest) + shape_offset() + sizeof(Shape));
  }

  void* broadcast_type(int slot) { return &rest[slot * program_abi().handle_bytes]; }
  const Shape& shape() const { return *reinterpret_cast<const Shape*>(&rest[shape_offset()]); }
  static std::size_t shape_offset() { return 3 * program_abi().handle_bytes + program_abi().status_bytes; }
};

// What HPL_pdmxswp compares and passes on.
struct Candidate {
  double value;
  double index;  // among the rows searched
  double global_row;
  double grid_row;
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
