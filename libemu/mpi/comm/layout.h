// Virtual topologies. The ranks of a grid or a graph share one description; they are never reordered.
#pragma once

#include <span>
#include <variant>

#include "libemu/mpi/comm.h"

namespace emu::mpi {

// In row-major order.
struct Grid {
  struct Axis {
    int length;
    bool periodic;
  };
  std::vector<Axis> axes;

  std::vector<int> coordinates(int rank) const;
  int rank_at(const int* coordinates) const;

  // kNobody beyond an edge.
  int shifted(int rank, int axis, std::int64_t distance) const;
};

struct Graph {
  std::vector<int> ends;  // where each rank's edges end
  std::vector<int> edges;

  std::span<const int> neighbours(int rank) const;
};

// One rank's part of a distributed graph.
struct Adjacency {
  struct Link {
    int rank, weight;
  };
  std::vector<Link> incoming, outgoing;
  bool weighted = false;
};

struct Layout {
  std::variant<Grid, Graph, Adjacency> shape;
};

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
