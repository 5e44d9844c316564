// Virtual topologies. The ranks of a grid or a graph share one description.
#pragma once

#include <span>
#include <variant>
#include <vector>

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

struct Neighbours {
  std::vector<int> sources, destinations;
  bool cartesian = false;
};

// In the order of the neighbourhood collectives, with kNobody beyond the edges of a grid. Raises an error if
// the communicator has no topology.
Neighbours neighbours_of(const Comm& comm);

}  // namespace emu::mpi
