#include "libemu/mpi/constructors/topologies.h"

#include <algorithm>
#include <cmath>

#include "libemu/mpi/coll/agenda.h"
#include "libemu/mpi/constructors/communicators.h"
#include "libemu/mpi/constructors/hollow.h"

namespace emu::mpi {
namespace {

// Over the first `size` ranks. A library that may reorder them splits the parent; otherwise it copies it.
template <typename MakeLayout>
Ref<Comm> create_with_layout(Comm& comm, int size, bool reorder, MakeLayout make_layout) {
  Ranks first_ranks;
  first_ranks.append(0, 1, size);
  Ref<Comm> created = reorder ? split(comm, comm.rank < size ? 0 : kNoColor, comm.rank)
                              : create(comm, comm.local->group->including(first_ranks));
  if (!created) return nullptr;
  const auto shared = created->local->meet<std::shared_ptr<const Layout>>(Collective(*created).tag, size);
  if (!*shared) *shared = std::make_shared<Layout>(make_layout());
  created->layout = *shared;
  return created;
}

// Tries the factorizations with the smallest factor first, and keeps the last of those with the least spread.
struct FactorSearch {
  std::vector<int> divisors;
  std::vector<int> trial;  // ascending
  std::vector<int> best;

  void extend(int rest, int missing) {
    if (missing == 1) {
      trial.push_back(rest);
      if (best.empty() || rest - trial.front() <= best.back() - best.front()) best = trial;
      trial.pop_back();
      return;
    }
    for (const int factor : divisors) {
      if (std::pow(factor, missing) > rest) break;
      if (rest % factor != 0 || (!trial.empty() && factor < trial.back())) continue;
      trial.push_back(factor);
      extend(rest / factor, missing - 1);
      trial.pop_back();
    }
  }
};

}  // namespace

int ranks_in(const Grid& grid, const Comm& comm) {
  std::int64_t ranks = 1;
  for (const Grid::Axis& axis : grid.axes) {
    ranks *= axis.length;
    if (ranks > comm.size)
      raise(ErrorClass::Argument, "the grid needs more than the communicator's {} ranks", comm.size);
  }
  return static_cast<int>(ranks);
}

Ref<Comm> create_grid(Comm& comm, Grid grid, bool reorder) {
  return create_with_layout(comm, ranks_in(grid, comm), reorder, [&] { return Layout{std::move(grid)}; });
}

Ref<Comm> create_subgrid(Comm& comm, const Grid& grid, const int* kept) {
  const std::vector<int> coordinates = grid.coordinates(comm.rank);
  Grid subgrid;
  int color = 0;
  for (std::size_t axis = 0; axis < grid.axes.size(); ++axis) {
    if (kept[axis])
      subgrid.axes.push_back(grid.axes[axis]);
    else
      color = color * grid.axes[axis].length + coordinates[axis];
  }
  // As in MPICH, rank 0 alone gets a grid of no dimension.
  if (subgrid.axes.empty()) return create_grid(comm, {}, false);
  Ref<Comm> created = split(comm, color, comm.rank);
  created->layout = std::make_shared<Layout>(Layout{std::move(subgrid)});
  return created;
}

Ref<Comm> create_graph(Comm& comm, std::span<const int> ends, std::span<const int> edges, bool reorder) {
  return create_with_layout(comm, static_cast<int>(ends.size()), reorder, [&] {
    return Layout{Graph{{ends.begin(), ends.end()}, {edges.begin(), edges.end()}}};
  });
}

Ref<Comm> create_distributed_graph(Comm& comm, Adjacency adjacency) {
  Ref<Comm> created = duplicate(comm);
  created->layout = std::make_shared<Layout>(Layout{std::move(adjacency)});
  return created;
}

// The ranks first learn how many others have edges for them, then each sends its edges to both their ends.
Ref<Comm> create_distributed_graph(Comm& comm, std::span<const Edge> edges, bool weighted) {
  using Parcels = std::map<int, Adjacency>;
  const auto hollow = [](const Adjacency& parcel) {
    return hollow_buffer(
        static_cast<Bytes>((parcel.incoming.size() + parcel.outgoing.size()) * sizeof(Adjacency::Link)));
  };
  Parcels by_receiver;
  for (const auto [source, destination, weight] : edges) {
    by_receiver[source].outgoing.push_back({destination, weight});
    by_receiver[destination].incoming.push_back({source, weight});
  }
  static constexpr char kEdgeExchange = 0;
  announce(comm, &kEdgeExchange);
  Collective call(comm);
  const auto inboxes = comm.local->meet<std::vector<Parcels>>(call.tag, comm.size);
  inboxes->resize(comm.size);
  for (const auto& [receiver, parcel] : by_receiver) (*inboxes)[receiver][comm.rank] = parcel;
  // It has the messages of a reduce-scatter of two counts, in the reverse order.
  hollow_allgather(call, 2 * sizeof(int));

  Adjacency ours;
  ours.weighted = weighted;
  std::vector<Request*> receptions;
  for (const auto& [sender, parcel] : (*inboxes)[comm.rank]) {
    receptions.push_back(&start_receive({comm, sender, call.tag, Channel::Collective}, hollow(parcel)));
    ours.incoming.insert(ours.incoming.end(), parcel.incoming.begin(), parcel.incoming.end());
    ours.outgoing.insert(ours.outgoing.end(), parcel.outgoing.begin(), parcel.outgoing.end());
  }
  for (const auto& [receiver, parcel] : by_receiver) call.send(hollow(parcel), receiver);
  for (Request* reception : receptions) finish(comm.job(), *reception);
  return create_distributed_graph(comm, std::move(ours));
}

std::vector<int> balanced_factors(int product, int count) {
  if (count == 0) return {};
  FactorSearch search;
  for (int divisor = 1; divisor <= product / divisor; ++divisor)
    if (product % divisor == 0) search.divisors.push_back(divisor);
  search.extend(product, count);
  return {search.best.rbegin(), search.best.rend()};
}

}  // namespace emu::mpi
