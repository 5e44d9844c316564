// Making communicators that have a virtual topology. Ranks are never reordered.
#pragma once

#include <span>

#include "libemu/mpi/layout.h"

namespace emu::mpi {

struct Edge {
  int source, destination, weight;
};

// Raises an error if the communicator is too small for it.
int ranks_in(const Grid& grid, const Comm& comm);

Ref<Comm> create_grid(Comm& comm, Grid grid, bool reorder);
Ref<Comm> create_subgrid(Comm& comm, const Grid& grid, const int* kept);
Ref<Comm> create_graph(Comm& comm, std::span<const int> ends, std::span<const int> edges, bool reorder);
Ref<Comm> create_distributed_graph(Comm& comm, Adjacency adjacency);

// Any rank may give any edge.
Ref<Comm> create_distributed_graph(Comm& comm, std::span<const Edge> edges, bool weighted);

// `count` factors of `product`, the largest first, as close to each other as they can be.
std::vector<int> balanced_factors(int product, int count);

}  // namespace emu::mpi
