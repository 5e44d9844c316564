#include "libemu/mpi/coll/selection.h"

#include <bit>

#include "libemu/base/error.h"

namespace emu::mpi {
namespace {

using Arguments = const CollectiveArguments&;

constexpr unsigned kBetweenGroups = 1U << 31;  // a reason beside the traits

Selection& selection_of(const Collective& call) { return *call.comm.job().selection; }

std::string_view name_of(CollectiveKind kind) { return kCollectiveNames[static_cast<int>(kind)]; }

Facts facts_of(const Collective& call, Bytes bytes = 0, unsigned traits = 0) {
  if (std::has_single_bit(static_cast<unsigned>(call.size))) traits |= kPowerOfTwo;
  if (call.size % 2 == 0) traits |= kEven;
  if (Job& job = call.comm.job(); &job.actor() != &job.current().main && !job.actor().threads)
    traits |= kNonblocking;
  return {traits, call.size, bytes, bytes / call.size};
}

Facts facts_of(const Collective& call, const Buffer& data, const Op& op) {
  unsigned traits = 0;
  if (op.commutative()) traits |= kCommutative;
  if (op.predefined()) traits |= kPredefined;
  if (data.count >= std::bit_floor(static_cast<unsigned>(call.size))) traits |= kHalvable;
  if (data.count >= call.size) traits |= kElementPerRank;
  return facts_of(call, data.size(), traits);
}

Facts with_hosts(const Collective& call, Facts facts) {
  facts.traits |= selection_of(call).host_traits(call);
  return facts;
}

void run(CollectiveKind kind, Collective& call, Arguments arguments, const Facts& facts) {
  const Choice& choice = selection_of(call).choose(kind, call, facts);
  call.working_set =
      std::min<Bytes>(arguments.outgoing.total_size() + arguments.incoming.total_size(), UINT32_MAX);
  choice.algorithm->run(call, arguments, choice.tuning);
}

void run_stage(CollectiveKind kind, Collective& call, Arguments arguments, const Facts& facts) {
  const Choice& choice = selection_of(call).first_fit(kind, with_hosts(call, facts)).choice;
  choice.algorithm->run(call, arguments, choice.tuning);
}

// Counts the call if so.
bool is_between_groups(CollectiveKind kind, const Collective& call) {
  if (!call.comm.is_inter()) return false;
  selection_of(call).count_between_groups(kind, call);
  return true;
}

std::shared_ptr<const Op> borrowed(const Op& op) { return {std::shared_ptr<void>(), &op}; }

void copy_own_block(Collective& call, const Buffer& to, const Buffer& from) {
  if (from.size() > to.size())
    raise(ErrorClass::Truncate, "the rank sends itself {} bytes but expects {}.\nMake its two counts agree",
          from.size(), to.size());
  call.copy(to, from);
}

bool moves_nothing(Arguments arguments) {
  return arguments.outgoing.total_size() == 0 && arguments.incoming.total_size() == 0;
}

// Of a gather or a scatter with equal blocks.
Bytes rooted_size(const Collective& call, int root, const Blocks& all, const Blocks& own) {
  return call.rank == root ? all.total_size() : own.total_size() * call.size;
}

void any_gather(CollectiveKind kind, Collective& call, Arguments arguments) {
  const Blocks& own = arguments.outgoing;
  const Blocks& all = arguments.incoming;
  if (is_between_groups(kind, call)) return gather_linear(call, own.whole(), all, arguments.root);
  const bool equal = kind == CollectiveKind::Gather;
  if (equal && moves_nothing(arguments)) return;
  run(kind, call, arguments, facts_of(call, equal ? rooted_size(call, arguments.root, all, own) : 0));
  if (call.rank == arguments.root && !arguments.in_place) copy_own_block(call, all[call.rank], own.whole());
}

void any_scatter(CollectiveKind kind, Collective& call, Arguments arguments) {
  const Blocks& all = arguments.outgoing;
  const Blocks& own = arguments.incoming;
  if (is_between_groups(kind, call)) return scatter_linear(call, all, own.whole(), arguments.root);
  const bool equal = kind == CollectiveKind::Scatter;
  if (equal && moves_nothing(arguments)) return;
  run(kind, call, arguments, facts_of(call, equal ? rooted_size(call, arguments.root, all, own) : 0));
  if (call.rank == arguments.root && !arguments.in_place) copy_own_block(call, own.whole(), all[call.rank]);
}

void any_allgather(CollectiveKind kind, Collective& call, Arguments arguments) {
  const Blocks& all = arguments.incoming;
  if (is_between_groups(kind, call)) return allgather_between_groups(call, arguments.outgoing.whole(), all);
  if (!arguments.in_place) copy_own_block(call, all[call.rank], arguments.outgoing.whole());
  if (kind == CollectiveKind::Allgatherv) call.handle_blocks(call.size);
  if (const Bytes total = all.total_size(); total > 0)
    run(kind, call, arguments, with_hosts(call, facts_of(call, total)));
}

void any_alltoall(CollectiveKind kind, Collective& call, Arguments arguments) {
  const Blocks& outgoing = arguments.outgoing;
  const Blocks& incoming = arguments.incoming;
  if (is_between_groups(kind, call)) return alltoall_pairwise(call, outgoing, incoming);
  if (kind == CollectiveKind::Alltoall) {
    if (moves_nothing(arguments)) return;
    if (outgoing[0].size() > incoming[0].size())
      raise(ErrorClass::Truncate,
            "the rank sends blocks of {} bytes but expects {}.\nMake its two counts agree",
            outgoing[0].size(), incoming[0].size());
  }
  run(kind, call, arguments,
      with_hosts(call, facts_of(call, incoming.whole().size(), arguments.in_place ? kInPlace : 0U)));
}

void any_reduce_scatter(CollectiveKind kind, Collective& call, Arguments arguments) {
  const Buffer& contribution = arguments.outgoing.whole();
  const Op& op = *arguments.op;
  if (contribution.count == 0) return;
  if (is_between_groups(kind, call))
    return reduce_scatter_through_leader(call, contribution, arguments.shares, arguments.incoming.whole(),
                                         op);
  run(kind, call, arguments, facts_of(call, contribution, op));
}

void any_scan(CollectiveKind kind, Collective& call, Arguments arguments) {
  if (!moves_nothing(arguments))
    run(kind, call, arguments, facts_of(call, arguments.outgoing.whole(), *arguments.op));
}

bool has_repeats(std::span<const HostId> hosts) {
  std::vector<HostId> sorted(hosts.begin(), hosts.end());
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) != sorted.end();
}

}  // namespace

Selection::Selection(Rules rules, std::span<const HostId> hosts)
    : rules_(std::move(rules)), hosts_are_shared_(has_repeats(hosts)) {}

Rule& Selection::first_fit(CollectiveKind kind, const Facts& facts) {
  std::vector<Rule>& rules = rules_.listed.of(kind);
  const auto found = std::ranges::find_if(rules, [&](const Rule& rule) { return rule.fits(facts); });
  EMU_ASSERT(found != rules.end());
  return *found;
}

const Choice& Selection::choose(CollectiveKind kind, const Collective& call, const Facts& facts) {
  Rule& forced = rules_.forced.of(kind);
  const unsigned unmet = forced.condition.unmet_by(facts.traits);
  Rule& rule = forced.choice.algorithm && unmet == 0 ? forced : first_fit(kind, facts);
  if (is_news(kind, unmet)) [[unlikely]]
    warn(format("{}={} needs {}. Other calls follow the rules: the first, on {} rank{}, uses {}.",
                name_of(kind), forced.choice.name(),
                describe(Condition{forced.condition.with & unmet, forced.condition.without & unmet}),
                call.size, call.size == 1 ? "" : "s", rule.choice.name()));
  if (call.rank == 0) ++rule.calls;
  return rule.choice;
}

void Selection::count_between_groups(CollectiveKind kind, const Collective& call) {
  if (call.rank == 0 && call.comm.is_first_side) ++calls_between_groups_.of(kind);
  if (const Choice& forced = rules_.forced.of(kind).choice; forced.algorithm && is_news(kind, kBetweenGroups))
    warn(format("{}={} does not apply to intercommunicators, which keep their own algorithm.", name_of(kind),
                forced.name()));
}

bool Selection::is_news(CollectiveKind kind, unsigned reasons) {
  unsigned& told = reasons_told_.of(kind);
  return (reasons & ~std::exchange(told, told | reasons)) != 0;
}

unsigned Selection::host_traits(const Collective& call) {
  if (!hosts_are_shared_ || call.is_part() || call.size == 1) return 0;
  const int hosts = hosts_of(call.comm).count();
  return (hosts < call.size ? kSharedHosts : 0U) | (hosts == 1 ? kOneHost : 0U);
}

const Hosts& Selection::hosts_of(const Comm& comm) {
  const SharedGroup& group = comm.local->group;
  KnownGroup& known = groups_[group.get()];
  if (!known.group.expired()) return *known.hosts;
  // It is new, though perhaps at the address of one that is gone.
  known = {group, std::make_unique<Hosts>(comm.job(), *group)};
  if (groups_.size() > 2 * groups_after_sweep_) {
    std::erase_if(groups_, [](const auto& entry) { return entry.second.group.expired(); });
    groups_after_sweep_ = groups_.size();
  }
  return *known.hosts;
}

std::map<std::string, std::map<std::string, std::uint64_t>> Selection::calls() const {
  std::map<std::string, std::map<std::string, std::uint64_t>> calls;
  for (std::size_t i = 0; i < kCollectiveNames.size(); ++i) {
    const std::string kind(kCollectiveNames[i]);
    const auto add = [&](const Rule& rule) {
      if (rule.calls > 0) calls[kind][rule.choice.name()] += rule.calls;
    };
    add(rules_.forced[i]);
    std::ranges::for_each(rules_.listed[i], add);
    if (calls_between_groups_[i] > 0) calls[kind]["between_groups"] = calls_between_groups_[i];
  }
  return calls;
}

void barrier(Collective& call, Arguments arguments) {
  if (is_between_groups(CollectiveKind::Barrier, call)) return barrier_between_groups(call);
  run(CollectiveKind::Barrier, call, arguments, with_hosts(call, facts_of(call)));
}

void bcast(Collective& call, Arguments arguments) {
  const Buffer& data = arguments.incoming.whole();
  if (is_between_groups(CollectiveKind::Bcast, call)) return bcast_between_groups(call, data, arguments.root);
  if (data.size() > 0)
    run(CollectiveKind::Bcast, call, arguments, with_hosts(call, facts_of(call, data.size())));
}

void reduce(Collective& call, Arguments arguments) {
  const Buffer& contribution = arguments.outgoing.whole();
  const Op& op = *arguments.op;
  if (is_between_groups(CollectiveKind::Reduce, call))
    return reduce_between_groups(call, contribution, arguments.incoming.whole(), op, arguments.root);
  if (contribution.count > 0)
    run(CollectiveKind::Reduce, call, arguments, with_hosts(call, facts_of(call, contribution, op)));
}

void allreduce(Collective& call, Arguments arguments) {
  const Buffer& data = arguments.incoming.whole();
  const Op& op = *arguments.op;
  if (is_between_groups(CollectiveKind::Allreduce, call))
    return allreduce_between_groups(call, arguments.outgoing.whole(), data, op);
  if (!arguments.in_place) call.copy(data, arguments.outgoing.whole());
  run(CollectiveKind::Allreduce, call, arguments, with_hosts(call, facts_of(call, data, op)));
}

void gather(Collective& call, Arguments arguments) { any_gather(CollectiveKind::Gather, call, arguments); }
void gatherv(Collective& call, Arguments arguments) { any_gather(CollectiveKind::Gatherv, call, arguments); }
void scatter(Collective& call, Arguments arguments) { any_scatter(CollectiveKind::Scatter, call, arguments); }
void scatterv(Collective& call, Arguments arguments) {
  any_scatter(CollectiveKind::Scatterv, call, arguments);
}
void allgather(Collective& call, Arguments arguments) {
  any_allgather(CollectiveKind::Allgather, call, arguments);
}
void allgatherv(Collective& call, Arguments arguments) {
  any_allgather(CollectiveKind::Allgatherv, call, arguments);
}
void alltoall(Collective& call, Arguments arguments) {
  any_alltoall(CollectiveKind::Alltoall, call, arguments);
}
void alltoallv(Collective& call, Arguments arguments) {
  any_alltoall(CollectiveKind::Alltoallv, call, arguments);
}
void alltoallw(Collective& call, Arguments arguments) {
  any_alltoall(CollectiveKind::Alltoallw, call, arguments);
}
void scan(Collective& call, Arguments arguments) { any_scan(CollectiveKind::Scan, call, arguments); }
void exscan(Collective& call, Arguments arguments) { any_scan(CollectiveKind::Exscan, call, arguments); }

void reduce_scatter(Collective& call, Arguments arguments) {
  any_reduce_scatter(CollectiveKind::ReduceScatter, call, arguments);
}

void reduce_scatter_block(Collective& call, Arguments arguments) {
  any_reduce_scatter(CollectiveKind::ReduceScatterBlock, call, arguments);
}

void exchange_with_neighbours(Collective& call, Arguments arguments) {
  run(CollectiveKind::Neighbor, call, arguments, facts_of(call));
}

void barrier_by_rules(Collective& call) { run_stage(CollectiveKind::Barrier, call, {}, facts_of(call)); }

void bcast_by_rules(Collective& call, const Buffer& data, int root) {
  if (data.size() > 0)
    run_stage(CollectiveKind::Bcast, call, {.incoming = Blocks(data), .root = root},
              facts_of(call, data.size()));
}

void reduce_by_rules(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                     int root) {
  if (contribution.count > 0)
    run_stage(CollectiveKind::Reduce, call, {Blocks(contribution), Blocks(result), borrowed(op), {}, root},
              facts_of(call, contribution, op));
}

void allreduce_by_rules(Collective& call, const Buffer& data, const Op& op) {
  run_stage(CollectiveKind::Allreduce, call, {.incoming = Blocks(data), .op = borrowed(op)},
            facts_of(call, data, op));
}

}  // namespace emu::mpi
