// The collective algorithms, one to a file in algorithms/. In their cost formulas p is the number of ranks,
// and T(n) is the time of one message of n bytes on an idle network. n is the size of the buffer, and b that
// of one rank's block. Where the buffer is cut, there are m segments of s bytes.
#pragma once

#include "libemu/mpi/coll/blocks.h"
#include "libemu/mpi/coll/catalogue.h"
#include "libemu/mpi/coll/collective.h"

namespace emu::mpi {

void barrier_dissemination(Collective& call);
void barrier_recursive_doubling(Collective& call);
void barrier_tree(Collective& call);
void barrier_linear(Collective& call);
void barrier_two_level(Collective& call);

void bcast_binomial(Collective& call, const Buffer& data, int root);
void bcast_binomial_near_first(Collective& call, const Buffer& data, int root, Tuning tuning);
void bcast_knomial(Collective& call, const Buffer& data, int root, Tuning tuning);
void bcast_binary(Collective& call, const Buffer& data, int root, Tuning tuning);
void bcast_split_binary(Collective& call, const Buffer& data, int root, Tuning tuning);
void bcast_chain(Collective& call, const Buffer& data, int root, Tuning tuning);
void bcast_linear(Collective& call, const Buffer& data, int root);
void bcast_two_level(Collective& call, const Buffer& data, int root);
void bcast_two_level_root_host(Collective& call, const Buffer& data, int root);

// `result` matters on the root alone, where it may be `contribution` itself.
void reduce_binomial(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                     int root);
void reduce_sequential(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                       int root);
void reduce_in_order_binary(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                            int root, Tuning tuning);

// `data` holds the rank's contribution, and then the result.
void allreduce_recursive_doubling(Collective& call, const Buffer& data, const Op& op);
void allreduce_reduce_bcast(Collective& call, const Buffer& data, const Op& op);
void allreduce_linear(Collective& call, const Buffer& data, const Op& op);

enum class Allgather : char { RecursiveDoubling, Ring, Bruck };
void bcast_scatter_allgather(Collective& call, const Buffer& data, int root, Allgather allgather);

// These need an operation that commutes.
void reduce_halving_gather(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                           int root);
void reduce_binary(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op, int root,
                   Tuning tuning);
void reduce_chain(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op, int root,
                  Tuning tuning);
void reduce_two_level(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                      int root);
void reduce_two_level_root_host(Collective& call, const Buffer& contribution, const Buffer& result,
                                const Op& op, int root);
void allreduce_halving_doubling(Collective& call, const Buffer& data, const Op& op);
void allreduce_recursive(Collective& call, const Buffer& data, const Op& op, Tuning tuning);
void allreduce_ring(Collective& call, const Buffer& data, const Op& op, Tuning tuning);
void allreduce_two_level(Collective& call, const Buffer& data, const Op& op);

// `own` is the block of a rank that is not the root. `all` matters on the root alone, whose own block is left
// to the caller. The binomial ones need equal blocks; the linear ones also work between two groups.
void gather_binomial(Collective& call, const Buffer& own, const Blocks& all, int root);
void scatter_binomial(Collective& call, const Blocks& all, const Buffer& own, int root);
void gather_linear(Collective& call, const Buffer& own, const Blocks& all, int root);
void gather_linear_ssend(Collective& call, const Buffer& own, const Blocks& all, int root);
void scatter_linear(Collective& call, const Blocks& all, const Buffer& own, int root);
void gather_sequential(Collective& call, const Buffer& own, const Blocks& all, int root);
void scatter_sequential(Collective& call, const Blocks& all, const Buffer& own, int root);
void gather_linear_sync(Collective& call, const Buffer& own, const Blocks& all, int root);

// Each rank has its block in place already. In a broadcast, blocks count from the `root`, which has them all
// and whose buffer is only read.
void allgather_recursive_doubling(Collective& call, const Blocks& all, int root = kNobody);
void allgather_ring(Collective& call, const Blocks& all, int root = kNobody);
void allgather_bruck(Collective& call, const Blocks& all, int root = kNobody);
void allgather_neighbour_exchange(Collective& call, const Blocks& all);
void allgather_gather_bcast(Collective& call, const Blocks& all);
void allgather_two_level(Collective& call, const Blocks& all, bool through_root);

// The first needs equal blocks. The pairwise one also works between two groups.
void alltoall_bruck(Collective& call, const Blocks& outgoing, const Blocks& incoming);
void alltoall_bruck_unequal(Collective& call, const Blocks& outgoing, const Blocks& incoming);
void alltoall_ring(Collective& call, const Blocks& outgoing, const Blocks& incoming, Tuning tuning);
void alltoall_linear_sync(Collective& call, const Blocks& outgoing, const Blocks& incoming, Tuning tuning);
void alltoall_scattered(Collective& call, const Blocks& outgoing, const Blocks& incoming);
void alltoall_pairwise(Collective& call, const Blocks& outgoing, const Blocks& incoming);
void alltoall_in_place(Collective& call, const Blocks& blocks);

// `result` may be the start of `contribution`. Only the last two allow an operation that does not commute.
void reduce_scatter_halving(Collective& call, const Buffer& contribution, const Shares& shares,
                            const Buffer& result, const Op& op);
void reduce_scatter_pairwise(Collective& call, const Buffer& contribution, const Shares& shares,
                             const Buffer& result, const Op& op);
void reduce_scatter_butterfly(Collective& call, const Buffer& contribution, const Shares& shares,
                              const Buffer& result, const Op& op);
void reduce_scatter_ring(Collective& call, const Buffer& contribution, const Shares& shares,
                         const Buffer& result, const Op& op);
void reduce_scatter_reduce_scatterv(Collective& call, const Buffer& contribution, const Shares& shares,
                                    const Buffer& result, const Op& op);
void reduce_scatter_through_leader(Collective& call, const Buffer& contribution, const Shares& shares,
                                   const Buffer& result, const Op& op);

// `result` may be `contribution` itself.
enum class Prefix : char { Inclusive, Exclusive };
void scan_recursive_doubling(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                             Prefix prefix);
void scan_chain(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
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
