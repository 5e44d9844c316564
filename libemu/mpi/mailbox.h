// Where the messages for one rank of one communicator meet its receives.
#pragma once

#include <memory>

#include "libemu/base/quantities.h"

namespace emu {
struct Fiber;
}

namespace emu::mpi {

inline constexpr int kNobody = -1;
inline constexpr int kAnySource = -2;
inline constexpr int kAnyTag = -1;

struct Envelope {
  int source;
  int tag;
};

struct Message;
struct Request;
class LongQueue;

struct DiscardLongQueue {
  void operator()(LongQueue* queue) const;
};

// First in, first out, through T::next. matching.h searches it.
template <typename T>
struct Queue {
  void push(T& item) {
    item.next = nullptr;
    (head ? tail->next : head) = &item;
    tail = &item;
  }

  // Not for a queue that is searched, whose oldest items may be elsewhere.
  void pop() { head = head->next; }

  T* head = nullptr;
  T* tail = nullptr;
  std::unique_ptr<LongQueue, DiscardLongQueue> older;  // what came before the head, once searches grew long
};

struct alignas(64) Mailbox {
  Queue<Request> posted;
  Queue<Message> unexpected;
  Fiber* prober = nullptr;  // blocked until an envelope comes
  HostId host = 0;
  int world_rank : 31 = 0;
  bool in_arrival_order : 1 = false;
};
static_assert(sizeof(Mailbox) == 64, "a mailbox should fill one cache line");

}  // namespace emu::mpi
