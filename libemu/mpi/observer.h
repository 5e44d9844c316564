// What a job announces about its messages to whoever watches them, on top of what the network does.
#pragma once

#include "libemu/net/observer.h"

namespace emu::mpi {

struct Request;

class MessageObserver : public NetworkObserver {
 public:
  // The ends are world ranks. `start` may lie ahead of the world's clock.
  virtual void departed(const Transfer& transfer, int from, int to, Bytes size, Seconds start) = 0;

  // The requests that the arrival is about to complete; either may be null.
  virtual void arrived(const Transfer& transfer, const Request* send, const Request* receive) = 0;

  // A one-sided operation has no request at its target, and seldom one at its origin.
  virtual void arrived_one_sided(const Transfer& transfer) = 0;

 protected:
  ~MessageObserver() = default;
};

}  // namespace emu::mpi
