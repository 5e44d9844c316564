// What each rank is waiting for, worked out afterwards from the requests, the mailboxes and the stacks.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "libemu/mpi/call.h"
#include "libemu/mpi/p2p/request.h"

namespace emu::shim {

struct Wait {
  enum class Kind : char { Ended, Other, Send, Receive, Probe, Collective };

  // A message that has come, and would do but for its tag or its communicator.
  struct NearMiss {
    const mpi::Comm* comm = nullptr;
    int source = 0;
    int tag = 0;
  };

  Kind kind = Kind::Ended;
  bool polls = false;
  bool in_background = false;
  bool awaits_absentee = false;  // a collective to which `peer` has not come
  int peer = mpi::kNobody;       // a world rank, or kAnySource
  int tag = 0;
  int pending = 0;  // sends and receives of the program that nothing has matched
  Bytes size = 0;   // of a send
  const mpi::Comm* comm = nullptr;
  const void* site = nullptr;
  const mpi::Call* call = &mpi::kNoCall;
  NearMiss near_miss;
  std::string stall;  // why a partitioned message has not left
};

// The one whose wait is taken for its rank's: the first of its threads that is in MPI, or else the main one.
const mpi::Actor& spokesman_of(const mpi::Process& process);

class Waits {
 public:
  // No rank may be running, and no message in flight.
  explicit Waits(const mpi::Job& job);

  const Wait& operator[](int rank) const { return waits_[rank]; }
  int size() const { return static_cast<int>(waits_.size()); }

  // Those who have not come to the collectives in which these ranks wait, ascending.
  std::vector<int> absentees(std::span<const int> ranks) const;

 private:
  struct Member {
    std::int64_t collectives_started;
    int world_rank;
  };

  void take_attendance();
  std::span<const Member> absent(const mpi::Context& context, int tag) const;

  std::vector<Wait> waits_;
  std::unordered_map<const mpi::Context*, std::vector<Member>> members_;  // those furthest behind first
};

}  // namespace emu::shim
