// Carries one origin's operations to their targets, and knows when they are complete.
//
// An operation takes effect in an event, when its last byte reaches the target. So operations of different
// origins are atomic and ordered by simulated time, however far each origin has run ahead, and the target's
// processor plays no part. Then the fetched data travels back, or else an acknowledgement.
//
// Between one origin and one target, transfers follow each other as on one connection: their latencies
// overlap, their bytes do not. That gives accumulates the order that the standard wants, and keeps a burst of
// small operations from becoming as many flows.
#pragma once

#include <optional>
#include <unordered_map>

#include "libemu/mpi/datatype/op.h"
#include "libemu/mpi/p2p/request.h"

namespace emu::mpi {

// In this order: `target` is fetched into `result`; then, if it equals `expected`, `operand` is written over
// it or combined with it. Each step is left out if its buffer is.
struct Operation {
  Buffer target;
  std::optional<Buffer> operand = std::nullopt;
  std::optional<Buffer> result = std::nullopt;
  std::optional<Buffer> expected = std::nullopt;
  const Op* op = nullptr;  // a predefined one; null to overwrite
};

// Local: the origin's buffers may be used again. Remote: the origin also knows that the target has changed.
enum class Completion : char { Local, Remote };

class Transport {
 public:
  Transport(Job& job, int origin) : job_(job), origin_(origin) {}
  Transport(const Transport&) = delete;  // operations under way point to it
  Transport& operator=(const Transport&) = delete;

  // `request`, if any, is completed when the operation is complete locally.
  void start(const Operation& operation, Request* request);

  // `target` is a world rank.
  void wait(Completion completion, int target);
  void wait_for_all(Completion completion);

 private:
  struct Flight;

  struct Unfinished {
    int local = 0;
    int remote = 0;

    int of(Completion completion) const { return completion == Completion::Local ? local : remote; }
  };

  struct Connection {
    Queue<Flight> outward;  // only the first of each is in the network
    Queue<Flight> homeward;
    Unfinished unfinished;
  };

  static Pool<Flight>& flights();
  void send_first(const Queue<Flight>& queue, bool outward);
  void reach_target(Flight& flight);
  void reach_origin(Flight& flight);
  void complete_locally(Flight& flight);
  void complete_remotely(Flight& flight);

  template <typename Condition>
  void wait_until(Condition condition);

  Job& job_;
  int origin_;
  Unfinished unfinished_;
  Fiber* waiter_ = nullptr;
  std::unordered_map<int, Connection> connections_;  // by target, while they have unfinished operations
};

}  // namespace emu::mpi
