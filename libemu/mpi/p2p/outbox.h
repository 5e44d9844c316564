// The buffered messages that are still in one of the program's buffers.
//
// A message that a standard send would wait for stays there until it has arrived. Any other leaves at once.
#pragma once

#include <deque>

#include "libemu/mpi/p2p/messages.h"

namespace emu::mpi {

class Outbox {
 public:
  // `blocking` only chooses the overhead.
  void send(const Address& to, const Buffer& buffer, bool blocking);

  // The request completes when the messages that are in the buffer now have left it.
  Request& start_flush(Job& job);

 private:
  struct Entry {
    Request* departure;
    Ref<Comm> comm;  // null if the entry stands for those that an earlier flush has taken
    int peer = kNobody;
    int tag = 0;
    Bytes size = 0;
  };

  void drop_departed();

  std::deque<Entry> entries_;
};

}  // namespace emu::mpi
