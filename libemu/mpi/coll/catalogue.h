// The algorithms that a rule or the user may name, and what each needs of a call.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "libemu/base/quantities.h"

namespace emu::mpi {

class Collective;
struct CollectiveArguments;

enum class CollectiveKind : char {
  Barrier,
  Bcast,
  Gather,
  Gatherv,
  Scatter,
  Scatterv,
  Allgather,
  Allgatherv,
  Alltoall,
  Alltoallv,
  Alltoallw,
  Reduce,
  Allreduce,
  ReduceScatter,
  ReduceScatterBlock,
  Scan,
  Exscan,
  Neighbor,
};

inline constexpr auto kCollectiveNames = std::to_array<std::string_view>(
    {"barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv", "alltoall",
     "alltoallv", "alltoallw", "reduce", "allreduce", "reduce_scatter", "reduce_scatter_block", "scan",
     "exscan", "neighbor"});

template <typename T>
struct PerCollective : std::array<T, kCollectiveNames.size()> {
  T& of(CollectiveKind kind) { return (*this)[static_cast<int>(kind)]; }
};

// A set of collectives, as bits.
constexpr unsigned set_of(auto... kinds) { return ((1U << static_cast<int>(kinds)) | ...); }

// What may be true of a call, as bits. All its ranks agree on them, or they would run different algorithms.
enum Trait : unsigned {
  kPowerOfTwo = 1U << 0,
  kEven = 1U << 1,
  kSharedHosts = 1U << 2,  // some host has several of the ranks
  kOneHost = 1U << 3,      // and it has them all
  kCommutative = 1U << 4,
  kPredefined = 1U << 5,
  kHalvable = 1U << 6,  // there is an element for each rank of the largest hypercube
  kElementPerRank = 1U << 7,
  kInPlace = 1U << 8,
  kNonblocking = 1U << 9,  // or persistent
};

struct Condition {
  unsigned with = 0;
  unsigned without = 0;

  unsigned unmet_by(unsigned traits) const { return (with & ~traits) | (without & traits); }
};

// As in "a commutative operation".
std::string_view describe(Condition need);

struct Tuning {
  int k = 0;
  Bytes segment = 0;  // 0 leaves messages whole
};

struct Algorithm {
  unsigned kinds;
  std::string_view name;
  void (*run)(Collective& call, const CollectiveArguments& arguments, Tuning tuning);
  Condition needs;
  int lowest_k = 0;  // 0 if it has no K
  bool segmented = false;
  Tuning defaults;
};

struct Choice {
  const Algorithm* algorithm = nullptr;
  Tuning tuning;

  std::string name() const;  // as in "ring:4"
};

// Both throw an InputError that gives the valid names.
CollectiveKind collective_named(std::string_view name);
Choice parse_choice(CollectiveKind kind, std::string_view text);

// A table for the user.
std::string list_algorithms();

}  // namespace emu::mpi
