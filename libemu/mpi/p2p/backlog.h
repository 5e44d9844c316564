// Work and messages that a rank has passed over, and that are yet to take their time.
//
// Where neither the data nor the time steers a program, its code can run on without waiting, and leave these
// steps behind. They are then followed as one schedule, so the rank stops once for all of them.
#pragma once

#include <variant>
#include <vector>

#include "libemu/mpi/p2p/messages.h"

namespace emu::mpi {

class Backlog {
 public:
  static constexpr Bytes kNothing = -1;

  // A blocking send, a blocking receive, or the send between a non-blocking receive and its wait. They carry
  // no data, and their addresses are only compared.
  struct Exchange {
    int peer;
    Bytes sent = kNothing;
    Bytes received = kNothing;
    const void* source = nullptr;
    const void* destination = nullptr;
  };

  Backlog(Comm& comm, int tag) : comm_(comm), tag_(tag) { steps_.reserve(kMostSteps); }

  // Between these two it is the job's backlog, and the running actor must make no call that takes time.
  // Other ranks run during end(), and during an add() that fills it.
  void begin() { comm_.job().backlog = this; }
  void end();

  void add(const auto& step) {
    steps_.emplace_back(step);
    if (steps_.size() < kMostSteps) return;
    end();
    begin();
  }

 private:
  // The backlogs of a hundred ranks then fit the nearer caches.
  static constexpr std::size_t kMostSteps = 128;

  Comm& comm_;
  int tag_;
  std::vector<std::variant<Work, Exchange>> steps_;
};

// The calls that a schedule's rank would be in.
inline constexpr Call kStartingCall{"MPI_Irecv", Call::Kind::Nonblocking};
inline constexpr Call kWaitingCall{"MPI_Wait", Call::Kind::Blocking};

}  // namespace emu::mpi
