// An array of requests that knows which of them are done.
//
// A master that asks for any of thousands, once for each message, would otherwise read them all every time.
// Here each request tells its set when it is done, and when it is gone.
#pragma once

#include <cstdint>
#include <vector>

#include "libemu/mpi/p2p/request.h"

namespace emu::mpi {

class RequestSet {
 public:
  static constexpr int kNone = -1;

  RequestSet() = default;
  RequestSet(const RequestSet&) = delete;
  RequestSet& operator=(const RequestSet&) = delete;
  ~RequestSet() { resize(0); }

  int size() const { return static_cast<int>(members_.size()); }
  void resize(int size);
  Request* operator[](int place) const { return members_[place]; }

  // A request is in one place of one set at a time. Null empties the place.
  void put(int place, Request* request);

  // Places whose request has been released, or put elsewhere. Whoever fills the set clears the list.
  std::vector<int> vacated;

  bool has_pending() const { return pending_ > 0; }
  // The first place from that one on whose request is done, or kNone.
  int next_done(int from = 0) const;

  // Blocks until one is done. It must have a request.
  void wait_for_any(Job& job);

 private:
  friend void leave_set(Request& request);
  friend Fiber* note_done_in_set(Request& request);
  friend Fiber* waiter_of(const Request& request);

  void mark_done(int place);
  void take_out(int place);

  std::vector<Request*> members_;
  std::vector<std::uint64_t> done_;  // a bit for each place
  int pending_ = 0;
  Fiber* waiter_ = nullptr;
};

// For reports: who waits for it, alone or among others.
Fiber* waiter_of(const Request& request);

}  // namespace emu::mpi
