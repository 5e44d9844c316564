// Grids, graphs and distributed graphs.
#include "libemu/mpi/constructors/topologies.h"
#include "preload/bindings/mpi/comm/arguments.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/info.h"

namespace emu::shim {
namespace {

using Links = std::vector<mpi::Adjacency::Link>;

template <typename Shape>
const Shape& shape_of(CommHandle handle, const char* kind) {
  const mpi::Comm& comm = comm_of(handle);
  const Shape* shape = comm.layout ? std::get_if<Shape>(&comm.layout->shape) : nullptr;
  if (!shape) raise(ErrorClass::Topology, "the communicator has no {} topology", kind);
  return *shape;
}

const mpi::Grid& grid_of(CommHandle comm) { return shape_of<mpi::Grid>(comm, "Cartesian"); }
const mpi::Graph& graph_of(CommHandle comm) { return shape_of<mpi::Graph>(comm, "graph"); }
const mpi::Adjacency& adjacency_of(CommHandle comm) {
  return shape_of<mpi::Adjacency>(comm, "distributed graph");
}

int length_of(const auto& elements) { return static_cast<int>(elements.size()); }

// The program's array for a value of each dimension.
template <typename T>
std::span<T> per_axis(const mpi::Grid& grid, T* values, int room = INT32_MAX) {
  if (room < length_of(grid.axes))
    raise(ErrorClass::Argument, "the grid has {} dimensions, but there is room for {}", grid.axes.size(),
          room);
  return array_of(values, length_of(grid.axes));
}

void store_what_fits(std::span<const int> values, int* to, int room) {
  const int count = std::min(room, length_of(values));
  std::copy_n(values.begin(), count, array_of(to, count).begin());
}

mpi::Grid described_grid(int dimensions, const int* lengths, const int* periods) {
  if (dimensions < 0) raise(ErrorClass::Dims, "the number of dimensions, {}, is negative", dimensions);
  const int* periodic = array_of(periods, dimensions).data();
  mpi::Grid grid;
  for (const int length : array_of(lengths, dimensions)) {
    if (length <= 0) raise(ErrorClass::Dims, "a dimension has a length of {}", length);
    grid.axes.push_back({length, *periodic++ != 0});
  }
  return grid;
}

int place_among(const mpi::Comm& comm, int ranks) { return comm.rank < ranks ? comm.rank : kUndefined; }

void Topo_test(CommHandle handle, int* kind) {
  constexpr std::array kKindsOfShape{kTopologyGrid, kTopologyGraph, kTopologyDistributedGraph};
  const mpi::Comm& comm = comm_of(handle);
  required(kind) = comm.layout ? kKindsOfShape[comm.layout->shape.index()] : kUndefined;
}

void Dims_create(int ranks, int dimensions, int* lengths) {
  if (ranks <= 0) raise(ErrorClass::Argument, "there is no grid of {} ranks", ranks);
  int unset = 0;
  int rest = ranks;
  for (const int length : array_of(lengths, dimensions)) {
    if (length < 0 || (length > 0 && rest % length != 0))
      raise(ErrorClass::Dims, "a dimension of {} does not fit a grid of {} ranks", length, ranks);
    unset += length == 0;
    rest /= std::max(length, 1);
  }
  const std::vector<int> factors = mpi::balanced_factors(rest, unset);
  auto factor = factors.begin();
  for (int& length : array_of(lengths, dimensions))
    if (length == 0) length = *factor++;
}

void Cart_create(CommHandle comm, int dimensions, const int* lengths, const int* periods, int reorder,
                 CommHandle* result) {
  required(result) = child_handle(
      comm, mpi::create_grid(intracomm_of(comm), described_grid(dimensions, lengths, periods), reorder != 0));
}

void Cart_map(CommHandle handle, int dimensions, const int* lengths, const int* periods, int* rank) {
  const mpi::Comm& comm = intracomm_of(handle);
  required(rank) = place_among(comm, mpi::ranks_in(described_grid(dimensions, lengths, periods), comm));
}

void Cart_sub(CommHandle comm, const int* kept, CommHandle* result) {
  const mpi::Grid& grid = grid_of(comm);
  required(result) =
      child_handle(comm, mpi::create_subgrid(comm_of(comm), grid, per_axis(grid, kept).data()));
}

void Cartdim_get(CommHandle comm, int* dimensions) { required(dimensions) = length_of(grid_of(comm).axes); }

void Cart_coords(CommHandle comm, int rank, int room, int* coordinates) {
  const mpi::Grid& grid = grid_of(comm);
  std::ranges::copy(grid.coordinates(checked_rank(rank, comm_of(comm).size)),
                    per_axis(grid, coordinates, room).begin());
}

void Cart_get(CommHandle comm, int room, int* lengths, int* periods, int* coordinates) {
  const mpi::Grid& grid = grid_of(comm);
  std::ranges::transform(grid.axes, per_axis(grid, lengths, room).begin(), &mpi::Grid::Axis::length);
  std::ranges::transform(grid.axes, per_axis(grid, periods, room).begin(), &mpi::Grid::Axis::periodic);
  Cart_coords(comm, comm_of(comm).rank, room, coordinates);
}

void Cart_rank(CommHandle comm, const int* coordinates, int* rank) {
  const mpi::Grid& grid = grid_of(comm);
  required(rank) = grid.rank_at(per_axis(grid, coordinates).data());
}

void Cart_shift(CommHandle comm, int axis, int distance, int* source, int* destination) {
  const mpi::Grid& grid = grid_of(comm);
  if (grid.axes.empty()) raise(ErrorClass::Topology, "the grid has no dimension");
  if (axis < 0 || axis >= length_of(grid.axes))
    raise(ErrorClass::Argument, "there is no dimension {} among {}", axis, grid.axes.size());
  required(source) = grid.shifted(comm_of(comm).rank, axis, -std::int64_t{distance});
  required(destination) = grid.shifted(comm_of(comm).rank, axis, distance);
}

int checked_nodes(const mpi::Comm& comm, int nodes) {
  if (nodes < 0 || nodes > comm.size)
    raise(ErrorClass::Argument, "a graph of {} nodes does not fit {} ranks", nodes, comm.size);
  return nodes;
}

void Graph_create(CommHandle handle, int nodes, const int* ends, const int* edges, int reorder,
                  CommHandle* result) {
  mpi::Comm& comm = intracomm_of(handle);
  int edge_count = 0;
  for (const int end : array_of(ends, checked_nodes(comm, nodes))) {
    if (end < edge_count) raise(ErrorClass::Argument, "the index falls from {} to {}", edge_count, end);
    edge_count = end;
  }
  for (const int node : array_of(edges, edge_count))
    if (node < 0 || node >= nodes) raise(ErrorClass::Argument, "there is no node {} among {}", node, nodes);
  required(result) = child_handle(
      handle, mpi::create_graph(comm, array_of(ends, nodes), array_of(edges, edge_count), reorder != 0));
}

void Graph_map(CommHandle handle, int nodes, const int*, const int*, int* rank) {
  const mpi::Comm& comm = intracomm_of(handle);
  required(rank) = place_among(comm, checked_nodes(comm, nodes));
}

void Graphdims_get(CommHandle comm, int* nodes, int* edges) {
  required(nodes) = length_of(graph_of(comm).ends);
  required(edges) = length_of(graph_of(comm).edges);
}

void Graph_get(CommHandle comm, int room_for_ends, int room_for_edges, int* ends, int* edges) {
  store_what_fits(graph_of(comm).ends, ends, room_for_ends);
  store_what_fits(graph_of(comm).edges, edges, room_for_edges);
}

std::span<const int> graph_neighbours(CommHandle comm, int rank) {
  return graph_of(comm).neighbours(checked_rank(rank, comm_of(comm).size));
}

void Graph_neighbors_count(CommHandle comm, int rank, int* count) {
  required(count) = length_of(graph_neighbours(comm, rank));
}

void Graph_neighbors(CommHandle comm, int rank, int room, int* neighbours) {
  store_what_fits(graph_neighbours(comm, rank), neighbours, room);
}

Links links_of(const mpi::Comm& comm, int count, const int* ranks, const int* weights) {
  Links links;
  for (const int rank : array_of(ranks, count)) {
    if (weights == empty_weights()) raise(ErrorClass::Argument, "there are edges, but no weights for them");
    const int weight = weights == unweighted() ? 1 : array_of(weights, count)[links.size()];
    if (weight < 0) raise(ErrorClass::Argument, "the weight {} is negative", weight);
    links.push_back({checked_rank(rank, comm.size), weight});
  }
  return links;
}

void store_links(const Links& links, int room, int* ranks, int* weights) {
  const int count = std::min(room, length_of(links));
  const std::span<int> stored = array_of(ranks, count);
  for (int i = 0; i < count; ++i) {
    stored[i] = links[i].rank;
    if (weights != unweighted()) array_of(weights, count)[i] = links[i].weight;
  }
}

void Dist_graph_create_adjacent(CommHandle handle, int indegree, const int* sources,
                                const int* source_weights, int outdegree, const int* destinations,
                                const int* destination_weights, InfoHandle info, int, CommHandle* result) {
  mpi::Comm& comm = intracomm_of(handle);
  info_of(info);
  mpi::Adjacency adjacency{links_of(comm, indegree, sources, source_weights),
                           links_of(comm, outdegree, destinations, destination_weights),
                           source_weights != unweighted()};
  required(result) = child_handle(handle, mpi::create_distributed_graph(comm, std::move(adjacency)));
}

void Dist_graph_create(CommHandle handle, int count, const int* sources, const int* degrees,
                       const int* destinations, const int* weights, InfoHandle info, int,
                       CommHandle* result) {
  mpi::Comm& comm = intracomm_of(handle);
  info_of(info);
  std::vector<mpi::Edge> edges;
  const int* degree = array_of(degrees, count).data();
  for (const int source : array_of(sources, count)) {
    checked_rank(source, comm.size);
    if (*degree < 0) raise(ErrorClass::Argument, "the degree {} is negative", *degree);
    edges.insert(edges.end(), *degree++, {source, 0, 0});
  }
  auto edge = edges.begin();
  for (const auto [destination, weight] : links_of(comm, length_of(edges), destinations, weights)) {
    edge->destination = destination;
    edge++->weight = weight;
  }
  required(result) =
      child_handle(handle, mpi::create_distributed_graph(comm, edges, weights != unweighted()));
}

void Dist_graph_neighbors_count(CommHandle comm, int* indegree, int* outdegree, int* weighted) {
  const mpi::Adjacency& adjacency = adjacency_of(comm);
  required(indegree) = length_of(adjacency.incoming);
  required(outdegree) = length_of(adjacency.outgoing);
  required(weighted) = adjacency.weighted;
}

void Dist_graph_neighbors(CommHandle comm, int room_in, int* sources, int* source_weights, int room_out,
                          int* destinations, int* destination_weights) {
  const mpi::Adjacency& adjacency = adjacency_of(comm);
  store_links(adjacency.incoming, room_in, sources, adjacency.weighted ? source_weights : unweighted());
  store_links(adjacency.outgoing, room_out, destinations,
              adjacency.weighted ? destination_weights : unweighted());
}

}  // namespace
}  // namespace emu::shim
