// The rules and their thresholds are the defaults of MPICH 4.0 for blocking collectives.
#include "libemu/mpi/coll/selection.h"

#include <bit>

namespace emu::mpi {
namespace {

constexpr int kFewRanks = 8;
constexpr Bytes kShortBcast = 12'288;
constexpr Bytes kLongMessage = 524'288;
constexpr Bytes kShortAllgather = 81'920;
constexpr Bytes kShortAlltoall = 256;
constexpr Bytes kMediumAlltoall = 32'768;
constexpr Bytes kShortReduce = 2048;
constexpr Bytes kShortAllreduce = 8;

bool is_power_of_two(int ranks) { return std::has_single_bit(static_cast<unsigned>(ranks)); }

bool can_be_halved(const Collective& call, const Buffer& data, const Op& op) {
  return op.predefined() && data.count >= std::bit_floor(static_cast<unsigned>(call.size));
}

bool root_has_own_block(const Collective& call, const CollectiveArguments& arguments) {
  return !call.comm.is_inter() && call.rank == arguments.root && !arguments.in_place;
}

void copy_own_block(Collective& call, const Buffer& to, const Buffer& from) {
  if (from.size() > to.size())
    raise(ErrorClass::Truncate, "the rank sends itself {} bytes but expects {}; its counts disagree",
          from.size(), to.size());
  call.copy(to, from);
}

bool moves_nothing(const CollectiveArguments& arguments) {
  return arguments.outgoing.total_size() == 0 && arguments.incoming.total_size() == 0;
}

}  // namespace

void barrier(Collective& call, const CollectiveArguments& /*arguments*/) {
  if (call.comm.is_inter()) return barrier_between_groups(call);
  barrier_dissemination(call);
}

void bcast(Collective& call, const CollectiveArguments& arguments) {
  const Buffer& data = arguments.incoming.whole();
  if (call.comm.is_inter()) return bcast_between_groups(call, data, arguments.root);
  if (data.size() == 0) return;
  if (call.size < kFewRanks || data.size() <= kShortBcast) return bcast_binomial(call, data, arguments.root);
  const bool doubling = is_power_of_two(call.size) && data.size() <= kLongMessage;
  bcast_scatter_allgather(call, data, arguments.root,
                          doubling ? Allgather::RecursiveDoubling : Allgather::Ring);
}

void gather(Collective& call, const CollectiveArguments& arguments) {
  if (call.comm.is_inter() || moves_nothing(arguments)) return gatherv(call, arguments);
  gather_binomial(call, arguments.outgoing.whole(), arguments.incoming, arguments.root);
  if (root_has_own_block(call, arguments))
    copy_own_block(call, arguments.incoming[call.rank], arguments.outgoing.whole());
}

void gatherv(Collective& call, const CollectiveArguments& arguments) {
  gather_linear(call, arguments.outgoing.whole(), arguments.incoming, arguments.root);
  if (root_has_own_block(call, arguments))
    copy_own_block(call, arguments.incoming[call.rank], arguments.outgoing.whole());
}

void scatter(Collective& call, const CollectiveArguments& arguments) {
  if (call.comm.is_inter() || moves_nothing(arguments)) return scatterv(call, arguments);
  scatter_binomial(call, arguments.outgoing, arguments.incoming.whole(), arguments.root);
  if (root_has_own_block(call, arguments))
    copy_own_block(call, arguments.incoming.whole(), arguments.outgoing[call.rank]);
}

void scatterv(Collective& call, const CollectiveArguments& arguments) {
  scatter_linear(call, arguments.outgoing, arguments.incoming.whole(), arguments.root);
  if (root_has_own_block(call, arguments))
    copy_own_block(call, arguments.incoming.whole(), arguments.outgoing[call.rank]);
}

void allgather(Collective& call, const CollectiveArguments& arguments) {
  const Blocks& all = arguments.incoming;
  if (call.comm.is_inter()) return allgather_between_groups(call, arguments.outgoing.whole(), all);
  if (!arguments.in_place) copy_own_block(call, all[call.rank], arguments.outgoing.whole());
  const Bytes total = all.total_size();
  if (total == 0) return;
  if (is_power_of_two(call.size) && total < kLongMessage) return allgather_recursive_doubling(call, all);
  if (total < kShortAllgather) return allgather_bruck(call, all);
  allgather_ring(call, all);
}

void alltoall(Collective& call, const CollectiveArguments& arguments) {
  const Blocks& outgoing = arguments.outgoing;
  const Blocks& incoming = arguments.incoming;
  if (call.comm.is_inter()) return alltoall_pairwise(call, outgoing, incoming);
  if (incoming.regular() && moves_nothing(arguments)) return;
  if (arguments.in_place) return alltoall_in_place(call, incoming);
  if (!incoming.regular()) return alltoall_scattered(call, outgoing, incoming);
  const Bytes block = incoming[0].size();
  if (outgoing[0].size() > block)
    raise(ErrorClass::Truncate, "the rank sends blocks of {} bytes but expects {}; its counts disagree",
          outgoing[0].size(), block);
  if (call.size >= kFewRanks && block <= kShortAlltoall) return alltoall_bruck(call, outgoing, incoming);
  if (block <= kMediumAlltoall) return alltoall_scattered(call, outgoing, incoming);
  alltoall_pairwise(call, outgoing, incoming);
}

void reduce(Collective& call, const CollectiveArguments& arguments) {
  const Buffer& contribution = arguments.outgoing.whole();
  const Buffer& result = arguments.incoming.whole();
  const Op& op = *arguments.op;
  if (call.comm.is_inter()) return reduce_between_groups(call, contribution, result, op, arguments.root);
  if (contribution.count == 0) return;
  if (contribution.size() > kShortReduce && can_be_halved(call, contribution, op))
    return reduce_halving_gather(call, contribution, result, op, arguments.root);
  reduce_binomial(call, contribution, result, op, arguments.root);
}

void allreduce(Collective& call, const CollectiveArguments& arguments) {
  const Buffer& data = arguments.incoming.whole();
  const Op& op = *arguments.op;
  if (call.comm.is_inter()) return allreduce_between_groups(call, arguments.outgoing.whole(), data, op);
  if (!arguments.in_place) call.copy(data, arguments.outgoing.whole());
  if (data.size() > kShortAllreduce && can_be_halved(call, data, op))
    return allreduce_halving_doubling(call, data, op);
  allreduce_recursive_doubling(call, data, op);
}

void reduce_scatter(Collective& call, const CollectiveArguments& arguments) {
  const Buffer& contribution = arguments.outgoing.whole();
  if (contribution.count == 0) return;
  auto* algorithm = contribution.size() < kLongMessage ? reduce_scatter_halving : reduce_scatter_pairwise;
  if (call.comm.is_inter() || !arguments.op->commutative()) algorithm = reduce_scatter_through_leader;
  algorithm(call, contribution, arguments.shares, arguments.incoming.whole(), *arguments.op);
}

void scan(Collective& call, const CollectiveArguments& arguments) {
  if (moves_nothing(arguments)) return;
  scan_recursive_doubling(call, arguments.outgoing.whole(), arguments.incoming.whole(), *arguments.op,
                          Prefix::Inclusive);
}

void exscan(Collective& call, const CollectiveArguments& arguments) {
  if (moves_nothing(arguments)) return;
  scan_recursive_doubling(call, arguments.outgoing.whole(), arguments.incoming.whole(), *arguments.op,
                          Prefix::Exclusive);
}

void exchange_with_neighbours(Collective& call, const CollectiveArguments& arguments) {
  neighbours_linear(call, arguments.outgoing, arguments.incoming);
}

}  // namespace emu::mpi
