// What the recorder and emureplay must do alike.
#pragma once

#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

#include "replay/emulator.h"

// glibc's own names get past the shim, which could fold what malloc() returns.
void* __libc_realloc(void* block, size_t size);
void __libc_free(void* block);

// Null unless the caller is a rank of emurun.
static inline const struct emu_replay_calls* find_emulator(void) {
  const struct emu_replay_calls* calls = dlsym(RTLD_DEFAULT, "emu_replay_calls");
  if (!calls) dlerror();  // the failure is not the program's to find
  return calls && calls->is_rank() ? calls : NULL;
}

static inline int size_of(MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

static inline int rank_in(MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return rank;
}

static inline int is_inter(MPI_Comm comm) {
  int inter = 0;
  PMPI_Comm_test_inter(comm, &inter);
  return inter;
}

static inline int peers_in(MPI_Comm comm) {
  int peers = size_of(comm);
  if (is_inter(comm)) PMPI_Comm_remote_size(comm, &peers);
  return peers;
}

static inline int is_root(MPI_Comm comm, int root) {
  return root == (is_inter(comm) ? MPI_ROOT : rank_in(comm));
}

struct degrees {
  int in;
  int out;
};

static inline struct degrees degrees_in(MPI_Comm comm) {
  int topology = MPI_UNDEFINED, in = 0, out = 0, weighted = 0;
  PMPI_Topo_test(comm, &topology);
  if (topology == MPI_CART) {
    PMPI_Cartdim_get(comm, &in);
    out = in *= 2;
  } else if (topology == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(comm, rank_in(comm), &in);
    out = in;
  } else if (topology == MPI_DIST_GRAPH) {
    PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
  }
  return (struct degrees){in, out};
}
