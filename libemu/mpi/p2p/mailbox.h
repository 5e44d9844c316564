// Where the messages for one rank of one communicator meet its receives.
#pragma once

#include "libemu/base/quantities.h"

namespace emu {
struct Fiber;
}

namespace emu::mpi {

struct Message;
struct Request;

// First in, first out, through T::next.
template <typename T>
class Queue {
 public:
  T* front() const { return head_; }

  void push(T& item) {
    item.next = nullptr;
    (head_ ? tail_->next : head_) = &item;
    tail_ = &item;
  }

  template <typename Predicate>
  T* find(Predicate matches) const {
    T* item = head_;
    while (item && !matches(*item)) item = item->next;
    return item;
  }

  // Removes the first item that matches.
  template <typename Predicate>
  T* take(Predicate matches) {
    for (T *previous = nullptr, *item = head_; item; previous = item, item = item->next) {
      if (!matches(*item)) continue;
      (previous ? previous->next : head_) = item->next;
      if (item == tail_) tail_ = previous;
      return item;
    }
    return nullptr;
  }

 private:
  T* head_ = nullptr;
  T* tail_ = nullptr;
};

struct alignas(64) Mailbox {
  Queue<Request> posted;
  Queue<Message> unexpected;
  int world_rank = 0;
  HostId host = 0;
  Fiber* prober = nullptr;  // blocked until an envelope comes
  bool in_arrival_order = false;
};

}  // namespace emu::mpi
