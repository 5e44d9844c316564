// An ordered set of processes.
//
// Each of p ranks may build the same group of p members, so equal groups are one object, which never changes,
// and members that are evenly spaced take the room of one.
#pragma once

#include <compare>
#include <memory>
#include <span>
#include <vector>

namespace emu::mpi {

// A sequence of ranks, as arithmetic progressions. Equal sequences have equal runs, however they were built.
class Ranks {
 public:
  struct Run {
    int first, stride, count;
    int position;  // of `first` in the sequence

    int last() const { return first + (count - 1) * stride; }
    auto operator<=>(const Run&) const = default;  // NOLINT(modernize-use-nullptr): misreads <=>
  };

  void append(int rank);
  void append(int first, int stride, int count);

  int size() const { return runs_.empty() ? 0 : runs_.back().position + runs_.back().count; }
  std::span<const Run> runs() const { return runs_; }
  const Run& run_at(int position) const;

  auto operator<=>(const Ranks&) const = default;  // NOLINT(modernize-use-nullptr): misreads <=>

 private:
  std::vector<Run> runs_;
};

class Group;
using SharedGroup = std::shared_ptr<const Group>;

class Group {
 public:
  static SharedGroup range(int first, int size);
  static SharedGroup of(Ranks world_ranks);
  static SharedGroup of(const std::vector<int>& world_ranks);

  int size() const { return members_.size(); }

  int world_rank(int rank) const {
    const Ranks::Run& run = members_.run_at(rank);
    return run.first + (rank - run.position) * run.stride;
  }

  // -1 if that process is not a member.
  int rank_of(int world_rank) const;

  bool contains(const Group& other) const;

  // Both take ranks in this group, and raise an error if one is there twice.
  SharedGroup including(const Ranks& ranks) const;
  SharedGroup excluding(const Ranks& ranks) const;

  friend SharedGroup union_of(const Group& first, const Group& second);

 private:
  explicit Group(const Ranks& members) : members_(members) {}

  const Ranks& members_;                    // its key in the table of all groups
  mutable std::vector<int> by_world_rank_;  // built for the first search in an irregular group
};

// The members keep the order that they have in `first`.
SharedGroup union_of(const Group& first, const Group& second);
SharedGroup intersection_of(const Group& first, const Group& second);
SharedGroup difference_of(const Group& first, const Group& second);

}  // namespace emu::mpi
