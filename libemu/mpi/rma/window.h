// One rank's handle on a window: its memory, and the epochs in which operations are allowed.
//
// What the members know of each other exists once, in a table that they share. All that a member keeps about
// its targets is in proportion to those that it is using.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "libemu/mpi/rma/locks.h"
#include "libemu/mpi/rma/transport.h"

namespace emu::mpi {

enum class Flavor : char { Created, Allocated, Dynamic, Shared };

struct Segment {
  std::byte* base = nullptr;
  Bytes size = 0;
  Bytes unit = 1;  // of displacements
};

// Ranks are those of the window. `unchecked` is the program's promise that nothing needs waiting for.
class Window {
 public:
  // Collective. A shared window finds the base of `own` itself, on a page of its own if `spread`.
  Window(Comm& comm, Flavor flavor, Segment own, bool spread);

  void check_no_epoch() const;

  // Collective, and needed before destruction.
  void close();

  const Comm& comm() const { return *comm_; }
  Flavor flavor() const { return flavor_; }
  const Segment& segment(int rank) const;

  void attach(const void* base, Bytes size);
  void detach(const void* base);

  // Raises an error unless that memory is in the target's window.
  Buffer locate(int target, Bytes displacement, Count count, Datatype& type) const;
  void check_epoch(int target) const;
  void start(const Operation& operation, Request* request);

  void fence(bool opens_epoch);

  void post(const Group& origins, bool unchecked);
  void start_access(const Group& targets, bool unchecked);
  void complete_access();
  void wait_for_origins();
  bool test_origins();

  void lock(int target, LockMode mode, bool unchecked);
  void unlock(int target);
  void lock_all(bool unchecked);
  void unlock_all();
  void flush(int target, Completion completion);
  void flush_all(Completion completion);
  void sync();

 private:
  struct Table;

  struct HeldLock {
    LockMode mode;
    bool unchecked;
  };

  Job& job() const { return comm_->job(); }
  int world_rank(int rank) const;
  std::vector<int> ranks_of(const Group& group) const;
  bool is_locked(int target) const { return lock_on_all_ || locks_.contains(target); }
  void begin_access_epoch(bool beside_locks);
  void barrier();
  Seconds latency_to(int target) const;
  Seconds latency_to_all() const;

  template <typename Action>
  void round_trip(Seconds latency, Action at_target);

  Ref<Comm> comm_;
  Flavor flavor_;
  std::shared_ptr<Table> table_;
  Transport transport_;

  bool fenced_ = false;  // the last fence may have begun an epoch
  std::map<int, HeldLock> locks_;
  std::optional<HeldLock> lock_on_all_;
  std::optional<std::vector<int>> targets_;       // from start to complete, ascending
  std::optional<std::vector<Request*>> origins_;  // from post to wait: a receive from each
};

}  // namespace emu::mpi
