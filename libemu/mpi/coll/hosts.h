// Which ranks of a group share a host. The lowest rank of each host leads it.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "libemu/mpi/coll/collective.h"

namespace emu::mpi {

// One serves all the members.
class Hosts {
 public:
  Hosts(Job& job, const Group& group) : seats_(group.size()) {
    std::unordered_map<HostId, int> numbers;
    for (int rank = 0; rank < group.size(); ++rank) {
      const auto [entry, is_new] = numbers.try_emplace(job.process(group.world_rank(rank)).host, count());
      if (is_new) {
        leaders_.push_back(rank);
        members_.emplace_back();
      }
      std::vector<int>& members = members_[entry->second];
      seats_[rank] = {entry->second, static_cast<int>(members.size())};
      members.push_back(rank);
    }
    for (const std::vector<int>& members : members_) {
      ranks_before_.push_back(static_cast<int>(by_host_.size()));
      by_host_.insert(by_host_.end(), members.begin(), members.end());
    }
    ranks_before_.push_back(group.size());
    are_consecutive_ = std::ranges::is_sorted(by_host_);
  }

  int count() const { return static_cast<int>(leaders_.size()); }
  int host_of(int rank) const { return seats_[rank].host; }
  int place_of(int rank) const { return seats_[rank].place; }

  // Of the ranks as listed host by host.
  int ranks_before(int host) const { return ranks_before_[host]; }
  int rank_at(int position) const { return by_host_[position]; }
  bool are_consecutive() const { return are_consecutive_; }

  // The parts of a call within the running rank's host, where ranks go by their places; and among the
  // leaders, which go by their hosts.
  Collective within(const Collective& call) const {
    return call.among(members_[host_of(call.rank)], place_of(call.rank));
  }
  Collective across(const Collective& call) const { return call.among(leaders_, host_of(call.rank)); }

 private:
  struct Seat {
    int host, place;
  };

  std::vector<Seat> seats_;
  std::vector<int> leaders_;
  std::vector<std::vector<int>> members_;
  std::vector<int> by_host_;
  std::vector<int> ranks_before_;
  bool are_consecutive_ = false;
};

}  // namespace emu::mpi
