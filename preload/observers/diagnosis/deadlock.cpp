// Thousands of ranks are stuck, and a few are to blame. Each rank is taken to wait for one other, so every
// chain of waits ends in a cycle or at a rank that waits for nobody in particular: those are the causes.
// The ranks are then listed by call and source line, those of the causes first and then the rarest.
#include "preload/observers/diagnosis/deadlock.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "libemu/base/format.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/names.h"
#include "preload/core/messages.h"
#include "preload/image/stacks/backtrace.h"
#include "preload/libc/streams/streams.h"
#include "preload/observers/diagnosis/debugger.h"
#include "preload/observers/diagnosis/rank_lists.h"
#include "preload/observers/diagnosis/waits.h"

namespace emu::shim {
namespace {

using Kind = Wait::Kind;
using Lines = std::vector<std::string>;
using RankList = std::vector<int>;

constexpr int kScreenLines = 22;  // and the run's first and last
constexpr int kMostDetails = 4;
constexpr int kMostPlacesOfThreads = 5;
constexpr std::size_t kMostCauses = 3;

// That of a window or a file is our own copy, which the program has never seen.
bool has_own_comm(const Wait& wait) {
  return wait.comm && !wait.call->has(mpi::Call::Window) && !wait.call->has(mpi::Call::File);
}

bool is_world(const mpi::Comm& comm) { return &comm == &*comm.job().process(comm.world_rank).world; }

std::string name_of(const mpi::Comm& comm) {
  if (is_world(comm)) return "MPI_COMM_WORLD";
  if (&comm == comm.job().process(comm.world_rank).self.get()) return "MPI_COMM_SELF";
  const std::string_view name =
      name_given_by(comm.world_rank, make_handle(HandleKind::Comm, comm.pool_index));
  if (!name.empty()) return format("\"{}\"", name);
  return comm.is_inter() ? "an intercommunicator" : format("a communicator of {}", comm.size);
}

std::string tag_text(int tag) { return tag == mpi::kAnyTag ? "any tag" : format("tag {}", tag); }

std::string peer_text(int peer) { return peer == mpi::kAnySource ? "any rank" : format("rank {}", peer); }

// Ranks whose peers can be given in one phrase.
struct Pattern {
  RankList ranks;
  std::string peer;
};

struct Group {
  RankList ranks;
  int blame = 0;
};

class Report {
 public:
  explicit Report(const mpi::Job& job) : job_(job), waits_(job) {}

  std::string text(std::string_view headline);

 private:
  struct Cause {
    RankList chain;  // a cycle; or a rank, and the one that it waits for
    RankList alike;  // one rank of each such cause
    int held_up = 0;
  };

  int next(int rank) const { return std::max(waits_[rank].peer, -1); }
  std::vector<Cause> find_causes() const;
  std::string describe_cycle(const Cause& cause) const;
  std::string describe_dead_end(const Cause& cause) const;
  Lines explain();
  Lines hints() const;
  std::vector<Group> groups() const;
  std::vector<Pattern> patterns(RankList ranks, int most) const;
  std::string tags_of(const RankList& ranks) const;
  std::string comms_of(const RankList& ranks) const;
  std::string describe(const Pattern& pattern) const;
  Lines list_groups(int room);
  Lines list_threads();

  // The first that is chosen among the ranks that the causes name, or else among all; or -1.
  template <typename Predicate>
  int example(Predicate is_chosen) const {
    for (const int rank : named_)
      if (is_chosen(waits_[rank])) return rank;
    for (int rank = 0; rank < waits_.size(); ++rank)
      if (is_chosen(waits_[rank])) return rank;
    return -1;
  }

  const mpi::Job& job_;
  Waits waits_;
  RankList named_;
  bool lacks_lines_ = false;
};

// One for each kind of ending, with the instance that holds up most ranks.
std::vector<Report::Cause> Report::find_causes() const {
  constexpr int kUnseen = -1, kOnPath = -2;
  std::vector<int> end_of(waits_.size(), kUnseen);
  std::vector<int> held_up(waits_.size());
  std::vector<int> first_waiter(waits_.size(), -1);
  for (int start = 0; start < waits_.size(); ++start) {
    int rank = start;
    for (; end_of[rank] == kUnseen && next(rank) >= 0; rank = next(rank)) end_of[rank] = kOnPath;
    const int end = end_of[rank] >= 0 ? end_of[rank] : rank;
    for (rank = start; end_of[rank] == kOnPath; rank = next(rank)) end_of[rank] = end;
    if (next(start) < 0) continue;
    ++held_up[end];
    if (first_waiter[next(start)] < 0) first_waiter[next(start)] = start;
  }

  std::map<std::tuple<bool, Kind, std::string_view>, Cause> by_kind;
  for (int end = 0; end < waits_.size(); ++end) {
    if (held_up[end] == 0) continue;
    Cause& cause = by_kind[{next(end) >= 0, waits_[end].kind, waits_[end].call->name}];
    cause.held_up += held_up[end];
    cause.alike.push_back(end);
  }
  std::vector<Cause> causes;
  for (auto& [kind, cause] : by_kind) {
    const int end = std::ranges::max(cause.alike, {}, [&](int rank) { return held_up[rank]; });
    if (next(end) < 0) cause.chain = {first_waiter[end], end};
    for (int rank = end; next(end) >= 0 && (rank != end || cause.chain.empty()); rank = next(rank))
      cause.chain.push_back(rank);
    causes.push_back(std::move(cause));
  }
  std::ranges::stable_sort(causes, std::greater{}, &Cause::held_up);
  return causes;
}

std::string Report::describe_cycle(const Cause& cause) const {
  const RankList& cycle = cause.chain;
  const auto member = [&](std::size_t i) { return format("{} ({})", cycle[i], waits_[cycle[i]].call->name); };
  std::string text;
  if (cycle.size() == 1)
    text = format("rank {} waits for itself.", member(0));
  else if (cycle.size() == 2)
    text = format("a cycle: ranks {} and {} wait for each other.", member(0), member(1));
  else
    text = format("a cycle of {} ranks: {} waits for {}, {} for {}, {}{} for {}.", cycle.size(), cycle[0],
                  cycle[1], cycle[1], cycle[2], cycle.size() > 3 ? "... " : "", cycle.back(), cycle[0]);
  return cause.alike.size() == 1 ? text : format("{} There are {} such cycles.", text, cause.alike.size());
}

std::string Report::describe_dead_end(const Cause& cause) const {
  const int waiter = cause.chain[0];
  const Wait& end = waits_[cause.chain[1]];
  const std::string state = end.kind == Kind::Ended ? "has ended"
                            : end.peer == mpi::kAnySource
                                ? "waits for a message from any rank"
                                : format("{} in {}", end.polls ? "polls" : "is", end.call->name);
  const std::string text = format("rank {} ({}) waits for rank {}, which {}.", waiter,
                                  waits_[waiter].call->name, cause.chain[1], state);
  return cause.alike.size() == 1 ? text : format("{} That goes for rank {}.", text, list_ranks(cause.alike));
}

Lines Report::explain() {
  std::vector<Cause> causes = find_causes();
  causes.resize(std::min(causes.size(), kMostCauses));
  Lines lines;
  for (const Cause& cause : causes) {
    const bool is_cycle = next(cause.chain.back()) >= 0;
    lines.push_back("Cause: " + (is_cycle ? describe_cycle(cause) : describe_dead_end(cause)));
    named_.push_back(cause.chain[0]);
    if (cause.chain.size() > 1) named_.push_back(cause.chain[1]);
  }
  if (const int rank = example([](const Wait& wait) { return wait.peer == mpi::kAnySource; });
      causes.empty() && rank >= 0) {
    lines.push_back(
        format("Cause: rank {} waits for a message from any rank, and nobody is left to send it.", rank));
    named_.push_back(rank);
  }
  return lines;
}

std::string why_send_waits(const mpi::Job& job, int rank, const Wait& send) {
  const HostId from = job.process(rank).host;
  const HostId to = job.process(send.peer).host;
  const Bytes threshold =
      (from == to ? job.platform.network.local : job.platform.network.remote).detached_below;
  if (send.size >= threshold && !send.call->has(mpi::Call::Synchronous))
    return format(
        "A send of {} bytes waits for its receive: the rendezvous threshold is {} "
        "(messages.{}.detached_below).",
        send.size, threshold, from == to ? "local" : "remote");
  if (job.synchronous_sends && !send.call->has(mpi::Call::Synchronous))
    return "With --synchronous-sends, a send of any size waits for its receive.";
  return "A synchronous send waits for its receive, whatever its size.";
}

Lines Report::hints() const {
  Lines lines;
  if (const int rank = example([](const Wait& wait) { return wait.near_miss.comm != nullptr; }); rank >= 0) {
    const Wait& wait = waits_[rank];
    const Wait::NearMiss& miss = wait.near_miss;
    const bool same_comm = miss.comm == wait.comm;
    lines.push_back(format("Rank {} has a message from rank {} {} {}, but asks for {}.", rank, miss.source,
                           same_comm ? "with" : "on", same_comm ? tag_text(miss.tag) : name_of(*miss.comm),
                           same_comm ? tag_text(wait.tag) : "one on " + name_of(*wait.comm)));
  }
  if (const int rank = example([](const Wait& wait) { return !wait.stall.empty(); }); rank >= 0)
    lines.push_back(waits_[rank].stall);
  if (const int rank =
          example([](const Wait& wait) { return wait.kind == Kind::Send && wait.stall.empty(); });
      rank >= 0)
    lines.push_back(why_send_waits(job_, rank, waits_[rank]));
  if (example([](const Wait& wait) { return wait.call->has(mpi::Call::Lock); }) >= 0)
    lines.emplace_back(
        "A lock is granted when its holder unlocks: look for a rank that waits with the window locked.");
  return lines;
}

// Most to blame first, then the rarest.
std::vector<Group> Report::groups() const {
  std::vector<int> blame(waits_.size());
  for (int rank = 0; rank < waits_.size(); ++rank) blame[rank] = waits_[rank].near_miss.comm ? 1 : 0;
  for (const int rank : named_) blame[rank] = 2;

  std::map<std::tuple<const void*, std::string_view, Kind, bool, bool, bool>, Group> by_place;
  for (int rank = 0; rank < waits_.size(); ++rank) {
    const Wait& wait = waits_[rank];
    Group& group = by_place[{wait.site, wait.call->name, wait.kind, wait.polls, wait.awaits_absentee,
                             wait.comm && is_world(*wait.comm)}];
    group.ranks.push_back(rank);
    group.blame = std::max(group.blame, blame[rank]);
  }
  std::vector<Group> groups;
  groups.reserve(by_place.size());
  for (auto& [place, group] : by_place) groups.push_back(std::move(group));
  std::ranges::sort(groups, {}, [](const Group& group) {
    return std::tuple(-group.blame, group.ranks.size(), group.ranks[0]);
  });
  return groups;
}

// The commonest peers, as one rank or as an offset, take their ranks in turn; the last pattern has the rest.
std::vector<Pattern> Report::patterns(RankList ranks, int most) const {
  const int size = waits_.size();
  const auto peer = [&](int rank) { return waits_[rank].peer; };
  const auto offset = [&](int rank) {
    const int ahead = (peer(rank) - rank + size) % size;
    return peer(rank) < 0 ? INT32_MIN + rank : 2 * ahead <= size ? ahead : ahead - size;
  };
  std::vector<Pattern> found;
  while (!ranks.empty()) {
    const int left = most - static_cast<int>(found.size());
    const Mode fixed = commonest(ranks, peer);
    const Mode moving = commonest(ranks, offset);
    const bool moves = moving.count > fixed.count && (ranks.size() > 2 || left == 1);
    const std::size_t covered = moves ? moving.count : fixed.count;
    if (covered < ranks.size() && (left == 1 || (covered * 8 < ranks.size()))) {
      const int first = ranks[0];
      found.push_back(
          {std::move(ranks), format("various ranks ({} for rank {})", peer_text(peer(first)), first)});
      break;
    }
    const auto rest = std::stable_partition(ranks.begin(), ranks.end(), [&](int rank) {
      return moves ? offset(rank) == moving.value : peer(rank) == fixed.value;
    });
    Pattern& pattern = found.emplace_back(Pattern{{ranks.begin(), rest}, peer_text(fixed.value)});
    ranks.erase(ranks.begin(), rest);
    if (!moves) continue;
    const bool wraps =
        std::ranges::any_of(pattern.ranks, [&](int rank) { return peer(rank) != rank + moving.value; });
    pattern.peer = moving.value == 0
                       ? "itself"
                       : format("rank{:+}{}", moving.value, wraps ? format(" mod {}", size) : "");
  }
  return found;
}

std::string Report::tags_of(const RankList& ranks) const {
  const auto tag = [&](int rank) { return waits_[rank].tag; };
  const Mode usual = commonest(ranks, tag);
  if (usual.count == ranks.size()) return tag_text(usual.value);
  if (usual.count + 1 == ranks.size()) {
    const int odd = *std::ranges::find_if(ranks, [&](int rank) { return tag(rank) != usual.value; });
    return format("{} (rank {}: {})", tag_text(usual.value), odd, tag_text(tag(odd)));
  }
  const auto [lowest, highest] = std::ranges::minmax(ranks, {}, tag);
  if (tag(lowest) == mpi::kAnyTag) return format("any tag or tags up to {}", tag(highest));
  return format("tags {} to {}", tag(lowest), tag(highest));
}

std::string Report::comms_of(const RankList& ranks) const {
  const Wait& first = waits_[ranks[0]];
  if (!has_own_comm(first) || is_world(*first.comm)) return "";
  const bool several = std::ranges::any_of(ranks, [&](int rank) {
    const mpi::Comm& comm = *waits_[rank].comm;
    return comm.local != first.comm->local && comm.local != first.comm->remote;
  });
  return format(", on {}{}", name_of(*first.comm), several ? " and others" : "");
}

std::string Report::describe(const Pattern& pattern) const {
  const RankList& ranks = pattern.ranks;
  const Wait& first = waits_[ranks[0]];
  if (first.kind == Kind::Collective) {
    const char* what = first.in_background ? "non-blocking collective: " : "";
    if (!first.awaits_absentee)
      return format("{}waits for {} within the call{}; do all make the same call?", what, pattern.peer,
                    comms_of(ranks));
    const RankList absent = waits_.absentees(ranks);
    return absent.size() == 1
               ? format("{}rank {} has not come{}", what, absent[0], comms_of(ranks))
               : format("{}ranks {} have not come{}", what, list_ranks(absent), comms_of(ranks));
  }
  if (!has_own_comm(first)) return "waits for " + pattern.peer;

  std::string what = first.kind == Kind::Probe ? "probe for a message from" : "receive from";
  if (first.kind == Kind::Send) {
    const auto [least, most] = std::ranges::minmax(ranks, {}, [&](int rank) { return waits_[rank].size; });
    const std::string sizes = format("{} to {}", waits_[least].size, waits_[most].size);
    what = format("send of {} bytes to",
                  waits_[least].size == waits_[most].size ? format("{}", first.size) : sizes);
  }
  const auto [fewest, most] = std::ranges::minmax(ranks, {}, [&](int rank) { return waits_[rank].pending; });
  const std::string others =
      waits_[most].pending <= 1
          ? ""
          : format("; {}{} more unmatched", waits_[fewest].pending < waits_[most].pending ? "up to " : "",
                   waits_[most].pending - 1);
  return format("{} {}, {}{}{}", what, pattern.peer, tags_of(ranks), comms_of(ranks), others);
}

Lines Report::list_groups(int room) {
  std::vector<Group> all = groups();
  const auto fitting = static_cast<std::size_t>(room / 2);
  const std::size_t shown = all.size() <= fitting ? all.size() : (room - 1) / 2;
  // Where the crowd is belongs to the picture too.
  if (const auto crowd =
          std::ranges::max_element(all, {}, [](const Group& group) { return group.ranks.size(); });
      crowd >= all.begin() + shown)
    std::rotate(all.begin() + shown - 1, crowd, crowd + 1);

  Lines lines;
  int spare = room - 2 * static_cast<int>(shown) - (shown < all.size() ? 1 : 0);
  for (const Group& group : std::span(all).first(shown)) {
    const Wait& wait = waits_[group.ranks[0]];
    if (wait.kind == Kind::Ended) {
      lines.push_back("  already ended: rank " + list_ranks(group.ranks));
      continue;
    }
    const Description place = wait.site ? describe_place(wait.site) : Description{};
    lacks_lines_ |= place.lacks_lines;
    lines.push_back(format("  {}in {}: rank {}{}{}", wait.polls ? "polling " : "", wait.call->name,
                           list_ranks(group.ranks), wait.site ? ", at " : "", place.text));
    if (wait.kind == Kind::Other) continue;
    std::vector<Pattern> parts(1);
    if (wait.awaits_absentee)
      parts[0].ranks = group.ranks;
    else
      parts = patterns(group.ranks, std::min(kMostDetails, 1 + spare));
    spare -= static_cast<int>(parts.size()) - 1;
    for (const Pattern& part : parts)
      lines.push_back(format("    {}{}", parts.size() > 1 ? format("rank {}: ", list_ranks(part.ranks)) : "",
                             describe(part)));
  }
  RankList others;
  for (const Group& group : std::span(all).subspan(shown))
    others.insert(others.end(), group.ranks.begin(), group.ranks.end());
  std::ranges::sort(others);
  if (!others.empty())
    lines.push_back(format("  in {} more places: rank {}", all.size() - shown, list_ranks(others)));
  return lines;
}

// Those of one rank stand for all.
Lines Report::list_threads() {
  const int rank = example([&](const Wait& wait) {
    const mpi::Threads* threads = job_.process(static_cast<int>(&wait - &waits_[0])).main.threads;
    return wait.kind != Kind::Ended && threads && threads->actors.size() > 1;
  });
  if (rank < 0) return {};
  std::map<std::pair<const void*, std::string_view>, RankList> by_place;
  for (const mpi::Actor* actor : job_.process(rank).main.threads->actors)
    by_place[{where_stopped(*actor), actor->last_call->name}].push_back(static_cast<int>(actor->number));
  std::map<RankList, std::string> in_order;
  for (auto& [where, numbers] : by_place) {
    const Description place = where.first ? describe_place(where.first) : Description{};
    lacks_lines_ |= place.lacks_lines;
    std::ranges::sort(numbers);
    in_order[numbers] = format("  in {}: thread {}{}{}", where.second, list_ranks(numbers),
                               where.first ? ", at " : "", place.text);
  }
  Lines lines{format("The threads of rank {}, of which 0 is the main one:", rank)};
  for (const auto& [numbers, line] : in_order)
    if (std::ssize(lines) <= kMostPlacesOfThreads) lines.push_back(line);
  if (const auto more = std::ssize(in_order) - kMostPlacesOfThreads; more > 0)
    lines.push_back(format("  and in {} more places", more));
  return lines;
}

std::string Report::text(std::string_view headline) {
  std::string text(headline);
  const Lines causes = explain();
  const Lines notes = hints();
  const Lines threads = list_threads();
  const auto taken =
      2 + std::ranges::count(text, '\n') + std::ssize(causes) + std::ssize(notes) + std::ssize(threads);
  for (const Lines& lines : {list_groups(kScreenLines - static_cast<int>(taken)), causes, notes, threads})
    for (const std::string& line : lines) text += "\n" + line;
  return lacks_lines_ ? format("{}\n{}", text, kHowToGetLines) : text;
}

}  // namespace

std::string describe_waits(const mpi::Job& job, std::string_view headline) {
  return Report(job).text(headline);
}

void report_deadlock(const mpi::Job& job, std::string_view judgement) {
  // What thousands of ranks still hold would push the report off the screen.
  flush_all_ranks();
  notice(describe_waits(
      job, judgement.empty() ? "deadlock: no rank can go on." : format("deadlock, {}", judgement)));
  if (under_debugger()) show_ranks_to_debugger(job);
}

}  // namespace emu::shim
