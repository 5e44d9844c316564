#include "libemu/mpi/group.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "libemu/mpi/error.h"

namespace emu::mpi {
namespace {

constexpr std::size_t kMostRunsToScan = 8;

auto& all_groups = *new std::map<Ranks, std::weak_ptr<const Group>>;

struct Interval {
  int first, last;
};

std::vector<Interval> disjoint_intervals(const Ranks& ranks) {
  std::vector<Interval> intervals;
  for (const Ranks::Run& run : ranks.runs()) {
    if (std::abs(run.stride) == 1) {
      intervals.push_back({std::min(run.first, run.last()), std::max(run.first, run.last())});
      continue;
    }
    for (int i = 0; i < run.count; ++i)
      intervals.push_back({run.first + i * run.stride, run.first + i * run.stride});
  }
  std::ranges::sort(intervals, {}, &Interval::first);
  const auto overlap =
      std::ranges::adjacent_find(intervals, [](Interval a, Interval b) { return b.first <= a.last; });
  if (overlap != intervals.end()) raise(ErrorClass::Rank, "the rank {} is named twice", overlap[1].first);
  return intervals;
}

// Appends `count` elements of `from`, starting at `position` and `step` apart.
void append_slice(Ranks& to, const Ranks& from, int position, int step, int count) {
  for (int done = 0; done < count;) {
    const int at = position + done * step;
    const Ranks::Run& run = from.run_at(at);
    const int offset = at - run.position;
    const int room = step > 0 ? run.count - 1 - offset : offset;
    const int taken = std::min(count - done, room / std::abs(step) + 1);
    to.append(run.first + offset * run.stride, taken > 1 ? step * run.stride : 1, taken);
    done += taken;
  }
}

// Those of `group` that are in `other`, or those that are not, after `members`.
SharedGroup filter(Ranks members, const Group& group, const Group& other, bool in_other) {
  for (int rank = 0; rank < group.size(); ++rank) {
    const int member = group.world_rank(rank);
    if ((other.rank_of(member) >= 0) == in_other) members.append(member);
  }
  return Group::of(std::move(members));
}

}  // namespace

void Ranks::append(int rank) {
  if (!runs_.empty()) {
    Run& run = runs_.back();
    if (run.count == 1 && rank != run.first) run.stride = rank - run.first;
    if (rank - run.last() == run.stride) {
      ++run.count;
      return;
    }
  }
  runs_.push_back({rank, 1, 1, size()});
}

void Ranks::append(int first, int stride, int count) {
  // By the third, the last run has taken this stride.
  for (int done = 1; done <= count; ++done) {
    append(first + (done - 1) * stride);
    if (runs_.back().count > 1 && runs_.back().stride == stride) {
      runs_.back().count += count - done;
      return;
    }
  }
}

const Ranks::Run& Ranks::run_at(int position) const {
  return std::ranges::upper_bound(runs_, position, {}, &Run::position)[-1];
}

SharedGroup Group::range(int first, int size) {
  Ranks members;
  members.append(first, 1, size);
  return of(std::move(members));
}

SharedGroup Group::of(Ranks world_ranks) {
  const auto [entry, is_new] = all_groups.try_emplace(std::move(world_ranks));
  if (!is_new) return entry->second.lock();
  SharedGroup group(new Group(entry->first), [entry = entry](const Group* unused) {
    delete unused;
    all_groups.erase(entry);
  });
  entry->second = group;
  return group;
}

SharedGroup Group::of(const std::vector<int>& world_ranks) {
  Ranks members;
  for (const int member : world_ranks) members.append(member);
  return of(std::move(members));
}

int Group::rank_of(int world_rank) const {
  if (members_.runs().size() <= kMostRunsToScan) {
    for (const Ranks::Run& run : members_.runs()) {
      const auto [steps, rest] = std::div(world_rank - run.first, run.stride);
      if (rest == 0 && steps >= 0 && steps < run.count) return run.position + steps;
    }
    return -1;
  }
  const auto member = [this](int rank) { return this->world_rank(rank); };
  if (by_world_rank_.empty()) {
    by_world_rank_.resize(size());
    std::iota(by_world_rank_.begin(), by_world_rank_.end(), 0);
    std::ranges::sort(by_world_rank_, {}, member);
  }
  const auto found = std::ranges::lower_bound(by_world_rank_, world_rank, {}, member);
  return found != by_world_rank_.end() && member(*found) == world_rank ? *found : -1;
}

bool Group::contains(const Group& other) const {
  if (this == &other) return true;
  for (int rank = 0; rank < other.size(); ++rank)
    if (rank_of(other.world_rank(rank)) < 0) return false;
  return true;
}

SharedGroup Group::including(const Ranks& ranks) const {
  if (ranks.runs().size() > 1) disjoint_intervals(ranks);
  Ranks members;
  for (const Ranks::Run& run : ranks.runs())
    append_slice(members, members_, run.first, run.stride, run.count);
  return of(std::move(members));
}

SharedGroup Group::excluding(const Ranks& ranks) const {
  Ranks members;
  int next = 0;
  for (const Interval gap : disjoint_intervals(ranks)) {
    append_slice(members, members_, next, 1, gap.first - next);
    next = gap.last + 1;
  }
  append_slice(members, members_, next, 1, size() - next);
  return of(std::move(members));
}

SharedGroup union_of(const Group& first, const Group& second) {
  return filter(first.members_, second, first, false);
}

SharedGroup intersection_of(const Group& first, const Group& second) {
  return filter({}, first, second, true);
}

SharedGroup difference_of(const Group& first, const Group& second) {
  return filter({}, first, second, false);
}

}  // namespace emu::mpi
