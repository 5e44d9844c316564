// The collective algorithms, one to a file in algorithms/. In their cost formulas p is the number of ranks,
// and T(n) is the time of one message of n bytes on an idle network. n is the size of the buffer, and b that
// of one rank's block.
#pragma once

#include "libemu/mpi/coll/blocks.h"
#include "libemu/mpi/coll/collective.h"

namespace emu::mpi {

void barrier_dissemination(Collective& call);
void bcast_binomial(Collective& call, const Buffer& data, int root);

// `result` matters on the root alone, where it may be `contribution` itself.
void reduce_binomial(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                     int root);

// `data` holds the rank's contribution, and then the result.
void allreduce_recursive_doubling(Collective& call, const Buffer& data, const Op& op);

enum class Allgather : char { RecursiveDoubling, Ring };
void bcast_scatter_allgather(Collective& call, const Buffer& data, int root, Allgather allgather);

// These two need an operation that commutes.
void reduce_halving_gather(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                           int root);
void allreduce_halving_doubling(Collective& call, const Buffer& data, const Op& op);

// `own` is the block of a rank that is not the root. `all` matters on the root alone, whose own block is left
// to the caller. The binomial ones need equal blocks; the linear ones also work between two groups.
void gather_binomial(Collective& call, const Buffer& own, const Blocks& all, int root);
void scatter_binomial(Collective& call, const Blocks& all, const Buffer& own, int root);
void gather_linear(Collective& call, const Buffer& own, const Blocks& all, int root);
void scatter_linear(Collective& call, const Blocks& all, const Buffer& own, int root);

// Each rank has its block in place already. In a broadcast, blocks count from the `root`, which has them all
// and whose buffer is only read.
void allgather_recursive_doubling(Collective& call, const Blocks& all, int root = kNobody);
void allgather_ring(Collective& call, const Blocks& all, int root = kNobody);
void allgather_bruck(Collective& call, const Blocks& all);

// Bruck's needs equal blocks. The pairwise one also works between two groups.
void alltoall_bruck(Collective& call, const Blocks& outgoing, const Blocks& incoming);
void alltoall_scattered(Collective& call, const Blocks& outgoing, const Blocks& incoming);
void alltoall_pairwise(Collective& call, const Blocks& outgoing, const Blocks& incoming);
void alltoall_in_place(Collective& call, const Blocks& blocks);

// `result` may be the start of `contribution`. Only the last allows an operation that does not commute.
void reduce_scatter_halving(Collective& call, const Buffer& contribution, const Shares& shares,
                            const Buffer& result, const Op& op);
void reduce_scatter_pairwise(Collective& call, const Buffer& contribution, const Shares& shares,
                             const Buffer& result, const Op& op);
void reduce_scatter_through_leader(Collective& call, const Buffer& contribution, const Shares& shares,
                                   const Buffer& result, const Op& op);

// `result` may be `contribution` itself.
enum class Prefix : char { Inclusive, Exclusive };
void scan_recursive_doubling(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                             Prefix prefix);

void neighbours_linear(Collective& call, const Blocks& outgoing, const Blocks& incoming);

// On an intercommunicator, the root names itself so, and the rest of its group names kNobody.
inline constexpr int kRootHere = -3;

void barrier_between_groups(Collective& call);
void bcast_between_groups(Collective& call, const Buffer& data, int root);
void reduce_between_groups(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                           int root);
void allreduce_between_groups(Collective& call, const Buffer& contribution, const Buffer& result,
                              const Op& op);
void allgather_between_groups(Collective& call, const Buffer& own, const Blocks& all);

}  // namespace emu::mpi
