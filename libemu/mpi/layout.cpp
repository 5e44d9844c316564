#include "libemu/mpi/layout.h"

#include "libemu/mpi/error.h"

namespace emu::mpi {
namespace {

int wrapped(std::int64_t coordinate, int length) {
  return static_cast<int>((coordinate % length + length) % length);
}

}  // namespace

std::vector<int> Grid::coordinates(int rank) const {
  std::vector<int> result(axes.size());
  for (std::size_t axis = axes.size(); axis-- > 0; rank /= axes[axis].length)
    result[axis] = rank % axes[axis].length;
  return result;
}

int Grid::rank_at(const int* coordinates) const {
  int rank = 0;
  for (const auto [length, periodic] : axes) {
    const int coordinate = *coordinates++;
    if (!periodic && (coordinate < 0 || coordinate >= length))
      raise(ErrorClass::Argument, "the coordinate {} is outside a dimension of {} that is not periodic",
            coordinate, length);
    rank = rank * length + wrapped(coordinate, length);
  }
  return rank;
}

int Grid::shifted(int rank, int axis, std::int64_t distance) const {
  const auto [length, periodic] = axes[axis];
  int stride = 1;
  for (const Axis& inner : std::span(axes).subspan(axis + 1)) stride *= inner.length;
  const int from = rank / stride % length;
  const std::int64_t to = from + distance;
  if (!periodic && (to < 0 || to >= length)) return kNobody;
  return rank + (wrapped(to, length) - from) * stride;
}

std::span<const int> Graph::neighbours(int rank) const {
  return {edges.begin() + (rank == 0 ? 0 : ends[rank - 1]), edges.begin() + ends[rank]};
}

Neighbours neighbours_of(const Comm& comm) {
  if (!comm.layout) raise(ErrorClass::Topology, "the communicator has no topology");
  Neighbours neighbours;
  if (const auto* grid = std::get_if<Grid>(&comm.layout->shape)) {
    for (int axis = 0; axis < std::ssize(grid->axes); ++axis)
      for (const int step : {-1, 1}) neighbours.sources.push_back(grid->shifted(comm.rank, axis, step));
    neighbours.destinations = neighbours.sources;
    neighbours.cartesian = true;
  } else if (const auto* graph = std::get_if<Graph>(&comm.layout->shape)) {
    const std::span<const int> ranks = graph->neighbours(comm.rank);
    neighbours.sources = neighbours.destinations = {ranks.begin(), ranks.end()};
  } else {
    const auto& adjacency = std::get<Adjacency>(comm.layout->shape);
    for (const Adjacency::Link link : adjacency.incoming) neighbours.sources.push_back(link.rank);
    for (const Adjacency::Link link : adjacency.outgoing) neighbours.destinations.push_back(link.rank);
  }
  return neighbours;
}

}  // namespace emu::mpi
