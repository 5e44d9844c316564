#include "libemu/mpi/coll/catalogue.h"

#include <charconv>

#include "libemu/base/error.h"
#include "libemu/mpi/coll/selection.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/units.h"

namespace emu::mpi {
namespace {

using enum CollectiveKind;
using Call = Collective&;
using Arguments = const CollectiveArguments&;

constexpr int kHighestK = 1 << 24;

// From the arguments of a call to those of an algorithm. `Fixed` follow them.

template <auto Run>
void synchronize(Call call, Arguments /*arguments*/, Tuning /*tuning*/) {
  Run(call);
}

// Passes on as much of the tuning as the algorithm takes.
template <auto Run>
void tuned(Tuning tuning, auto&&... arguments) {
  if constexpr (requires { Run(arguments..., tuning); })
    Run(arguments..., tuning);
  else
    Run(arguments...);
}

template <auto Run, auto... Fixed>
void spread(Call call, Arguments given, Tuning tuning) {
  tuned<Run>(tuning, call, given.incoming.whole(), given.root, Fixed...);
}

template <auto Run>
void collect(Call call, Arguments given, Tuning /*tuning*/) {
  Run(call, given.outgoing.whole(), given.incoming, given.root);
}

template <auto Run>
void deal(Call call, Arguments given, Tuning /*tuning*/) {
  Run(call, given.outgoing, given.incoming.whole(), given.root);
}

template <auto Run, auto... Fixed>
void share(Call call, Arguments given, Tuning /*tuning*/) {
  Run(call, given.incoming, Fixed...);
}

template <auto Run>
void transpose(Call call, Arguments given, Tuning tuning) {
  tuned<Run>(tuning, call, given.outgoing, given.incoming);
}

template <auto Run>
void reduce_to_root(Call call, Arguments given, Tuning tuning) {
  tuned<Run>(tuning, call, given.outgoing.whole(), given.incoming.whole(), *given.op, given.root);
}

template <auto Run>
void reduce_to_all(Call call, Arguments given, Tuning tuning) {
  tuned<Run>(tuning, call, given.incoming.whole(), *given.op);
}

template <auto Run>
void reduce_to_shares(Call call, Arguments given, Tuning /*tuning*/) {
  Run(call, given.outgoing.whole(), given.shares, given.incoming.whole(), *given.op);
}

template <auto Run, Prefix Which>
void accumulate(Call call, Arguments given, Tuning /*tuning*/) {
  Run(call, given.outgoing.whole(), given.incoming.whole(), *given.op, Which);
}

constexpr unsigned kBarrier = set_of(Barrier);
constexpr unsigned kBcast = set_of(Bcast);
constexpr unsigned kGathers = set_of(Gather, Gatherv);
constexpr unsigned kScatters = set_of(Scatter, Scatterv);
constexpr unsigned kAllgathers = set_of(Allgather, Allgatherv);
constexpr unsigned kAlltoalls = set_of(Alltoall, Alltoallv, Alltoallw);
constexpr unsigned kReduce = set_of(Reduce);
constexpr unsigned kAllreduce = set_of(Allreduce);
constexpr unsigned kReduceScatters = set_of(ReduceScatter, ReduceScatterBlock);

constexpr Condition kTwoBuffers{.without = kInPlace};
constexpr Condition kTwoLevelReduction{kSharedHosts | kCommutative};

// Collectives, name, code, needs; then the lowest K, whether it takes a segment, and their defaults.
constexpr Algorithm kAlgorithms[] = {
    {kBarrier, "dissemination", synchronize<barrier_dissemination>},
    {kBarrier, "recursive_doubling", synchronize<barrier_recursive_doubling>},
    {kBarrier, "tree", synchronize<barrier_tree>},
    {kBarrier, "linear", synchronize<barrier_linear>},
    {kBarrier, "two_level", synchronize<barrier_two_level>, {kSharedHosts}},

    {kBcast, "binomial", spread<bcast_binomial>},
    {kBcast, "binomial_near_first", spread<bcast_binomial_near_first>, {}, 0, true},
    {kBcast, "knomial", spread<bcast_knomial>, {}, 2, true, {4}},
    {kBcast, "binary", spread<bcast_binary>, {}, 0, true},
    {kBcast, "split_binary", spread<bcast_split_binary>, {}, 0, true},
    {kBcast, "chain", spread<bcast_chain>, {}, 1, true, {4}},
    {kBcast, "pipeline", spread<bcast_chain>, {}, 0, true, {1}},
    {kBcast, "linear", spread<bcast_linear>},
    {kBcast,
     "scatter_doubling",
     spread<bcast_scatter_allgather, mpi::Allgather::RecursiveDoubling>,
     {kPowerOfTwo}},
    {kBcast, "scatter_bruck", spread<bcast_scatter_allgather, mpi::Allgather::Bruck>},
    {kBcast, "scatter_ring", spread<bcast_scatter_allgather, mpi::Allgather::Ring>},
    {kBcast, "two_level", spread<bcast_two_level>, {kSharedHosts}},
    {kBcast, "two_level_root_host", spread<bcast_two_level_root_host>, {kSharedHosts}},

    {set_of(Gather), "binomial", collect<gather_binomial>},
    {kGathers, "linear", collect<gather_linear>},
    {kGathers, "linear_ssend", collect<gather_linear_ssend>},
    {kGathers, "sequential", collect<gather_sequential>},
    {kGathers, "linear_sync", collect<gather_linear_sync>},

    {set_of(Scatter), "binomial", deal<scatter_binomial>},
    {kScatters, "linear", deal<scatter_linear>},
    {kScatters, "sequential", deal<scatter_sequential>},

    {kAllgathers, "recursive_doubling", share<allgather_recursive_doubling, kNobody>, {kPowerOfTwo}},
    {kAllgathers, "bruck", share<allgather_bruck, kNobody>},
    {kAllgathers, "ring", share<allgather_ring, kNobody>},
    {kAllgathers, "neighbor_exchange", share<allgather_neighbour_exchange>, {kEven}},
    {kAllgathers, "gather_bcast", share<allgather_gather_bcast>},
    {kAllgathers, "two_level", share<allgather_two_level, false>},
    {kAllgathers, "two_level_gather_bcast", share<allgather_two_level, true>},

    {kAlltoalls, "ring", transpose<alltoall_ring>, kTwoBuffers, 1, false, {1}},
    {kAlltoalls, "burst", transpose<alltoall_ring>, kTwoBuffers, 0, false, {kHighestK}},
    {set_of(Alltoall), "bruck", transpose<alltoall_bruck>, kTwoBuffers},
    {set_of(Alltoallv, Alltoallw), "bruck", transpose<alltoall_bruck_unequal>, kTwoBuffers},
    {kAlltoalls, "scattered", transpose<alltoall_scattered>, kTwoBuffers},
    {kAlltoalls, "pairwise", transpose<alltoall_pairwise>, kTwoBuffers},
    {kAlltoalls, "linear_sync", transpose<alltoall_linear_sync>, kTwoBuffers, 1, false, {8}},
    {kAlltoalls, "in_place", share<alltoall_in_place>, {kInPlace}},

    {kReduce, "binomial", reduce_to_root<reduce_binomial>},
    {kReduce, "rabenseifner", reduce_to_root<reduce_halving_gather>, {kCommutative}},
    {kReduce, "binary", reduce_to_root<reduce_binary>, {kCommutative}, 0, true},
    {kReduce, "in_order_binary", reduce_to_root<reduce_in_order_binary>, {}, 0, true},
    {kReduce, "chain", reduce_to_root<reduce_chain>, {kCommutative}, 1, true, {4}},
    {kReduce, "pipeline", reduce_to_root<reduce_chain>, {kCommutative}, 0, true, {1}},
    {kReduce, "sequential", reduce_to_root<reduce_sequential>},
    {kReduce, "two_level", reduce_to_root<reduce_two_level>, kTwoLevelReduction},
    {kReduce, "two_level_root_host", reduce_to_root<reduce_two_level_root_host>, kTwoLevelReduction},

    {kAllreduce, "recursive_doubling", reduce_to_all<allreduce_recursive_doubling>},
    {kAllreduce, "recursive", reduce_to_all<allreduce_recursive>, {kCommutative}, 2, false, {2}},
    {kAllreduce, "rabenseifner", reduce_to_all<allreduce_halving_doubling>, {kCommutative}},
    {kAllreduce, "ring", reduce_to_all<allreduce_ring>, {kCommutative}},
    {kAllreduce, "segmented_ring", reduce_to_all<allreduce_ring>, {kCommutative}, 0, true, {0, 1 << 20}},
    {kAllreduce, "reduce_bcast", reduce_to_all<allreduce_reduce_bcast>},
    {kAllreduce, "linear", reduce_to_all<allreduce_linear>},
    {kAllreduce, "two_level", reduce_to_all<allreduce_two_level>, kTwoLevelReduction},

    {kReduceScatters, "recursive_halving", reduce_to_shares<reduce_scatter_halving>, {kCommutative}},
    {kReduceScatters, "butterfly", reduce_to_shares<reduce_scatter_butterfly>, {kCommutative}},
    {kReduceScatters, "pairwise", reduce_to_shares<reduce_scatter_pairwise>, {kCommutative}},
    {kReduceScatters, "ring", reduce_to_shares<reduce_scatter_ring>, {kCommutative}},
    {kReduceScatters, "binomial_linear", reduce_to_shares<reduce_scatter_through_leader>},
    {kReduceScatters, "reduce_scatterv", reduce_to_shares<reduce_scatter_reduce_scatterv>},

    {set_of(Scan), "recursive_doubling", accumulate<scan_recursive_doubling, Prefix::Inclusive>},
    {set_of(Scan), "chain", accumulate<scan_chain, Prefix::Inclusive>},
    {set_of(Exscan), "recursive_doubling", accumulate<scan_recursive_doubling, Prefix::Exclusive>},
    {set_of(Exscan), "chain", accumulate<scan_chain, Prefix::Exclusive>},

    {set_of(Neighbor), "linear", transpose<neighbours_linear>},
};

std::string usage_of(const Algorithm& algorithm) {
  if (algorithm.lowest_k != 0)
    return format("{}[:K{}]", algorithm.name, algorithm.segmented ? "[:SEGMENT]" : "");
  return format("{}{}", algorithm.name, algorithm.segmented ? "[:SEGMENT]" : "");
}

// Removes the text up to the first colon, and returns it. The colon stays.
std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find(':'));
  text.remove_prefix(field.size());
  return field;
}

const Algorithm& algorithm_named(CollectiveKind kind, std::string_view name) {
  std::string valid;
  for (const Algorithm& algorithm : kAlgorithms) {
    if ((algorithm.kinds & set_of(kind)) == 0) continue;
    if (algorithm.name == name) return algorithm;
    valid += (valid.empty() ? "" : ", ") + usage_of(algorithm);
  }
  throw InputError(format("{} has no algorithm \"{}\". Use one of: {}.",
                          kCollectiveNames[static_cast<int>(kind)], name, valid));
}

int parse_k(const Algorithm& algorithm, std::string_view text) {
  int k = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), k);
  if (error != std::errc() || end != text.end() || k < algorithm.lowest_k || k > kHighestK)
    throw InputError(format("\"{}\" is not a valid K for {}. Write a whole number from {} to {}.", text,
                            algorithm.name, algorithm.lowest_k, kHighestK));
  return k;
}

}  // namespace

std::string_view describe(Condition need) {
  if ((need.without & kInPlace) != 0) return "separate buffers, not MPI_IN_PLACE";
  if ((need.with & kInPlace) != 0) return "MPI_IN_PLACE";
  if ((need.with & kPowerOfTwo) != 0) return "a number of ranks that is a power of two";
  if ((need.with & kEven) != 0) return "an even number of ranks";
  if (need.with == kTwoLevelReduction.with) return "several ranks on a host, and a commutative operation";
  if ((need.with & kSharedHosts) != 0) return "several ranks on a host";
  return (need.with & kCommutative) != 0 ? "a commutative operation" : "";
}

std::string Choice::name() const {
  std::string text(algorithm->name);
  if (algorithm->lowest_k != 0) text += format(":{}", tuning.k);
  if (tuning.segment != 0) text += format(":{}", tuning.segment);
  return text;
}

CollectiveKind collective_named(std::string_view name) {
  const auto* found = std::ranges::find(kCollectiveNames, name);
  if (found == kCollectiveNames.end())
    throw InputError(format("there is no collective \"{}\". {}", name,
                            suggest(name, {kCollectiveNames.begin(), kCollectiveNames.end()})));
  return static_cast<CollectiveKind>(found - kCollectiveNames.begin());
}

Choice parse_choice(CollectiveKind kind, std::string_view text) {
  std::string_view rest = text;
  const Algorithm& algorithm = algorithm_named(kind, take_field(rest));
  Tuning tuning = algorithm.defaults;
  if (algorithm.lowest_k != 0 && !rest.empty()) {
    rest.remove_prefix(1);
    tuning.k = parse_k(algorithm, take_field(rest));
  }
  if (algorithm.segmented && !rest.empty()) {
    rest.remove_prefix(1);
    tuning.segment = parse_size(std::string(take_field(rest)));
    if (tuning.segment < 0)
      throw InputError(format("\"{}\" has a negative segment. Write a size such as 8KiB.", text));
  }
  if (!rest.empty())
    throw InputError(format("\"{}\" has too many parameters. Write {}.", text, usage_of(algorithm)));
  return {&algorithm, tuning};
}

std::string list_algorithms() {
  std::string table;
  for (std::size_t kind = 0; kind < kCollectiveNames.size(); ++kind) {
    for (const Algorithm& algorithm : kAlgorithms) {
      if ((algorithm.kinds & set_of(kind)) == 0) continue;
      std::string notes;
      if (const std::string bare = Choice{&algorithm, algorithm.defaults}.name(); bare != algorithm.name)
        notes = format("by default {}", bare);
      if (const std::string_view need = describe(algorithm.needs); !need.empty())
        notes += format("{}needs {}", notes.empty() ? "" : "; ", need);
      const std::string choice = format("{}={}", kCollectiveNames[kind], usage_of(algorithm));
      table += notes.empty() ? choice + "\n" : format("{:<42}{}\n", choice, notes);
    }
  }
  return table;
}

}  // namespace emu::mpi
