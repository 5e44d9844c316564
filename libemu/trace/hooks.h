// Where the simulator tells a trace about messages. With no trace, a hook is one branch on a global:
//
//   if (trace::messages) [[unlikely]] trace::messages->arrived(...);
//
// A message is known by the address of its Transfer, so its own record holds nothing for the trace.
#pragma once

#include "libemu/base/quantities.h"

namespace emu {
class Paths;
class Route;
struct Shipment;
struct Transfer;
namespace mpi {
struct Request;
}
}  // namespace emu

namespace emu::trace {

class MessageObserver {
 public:
  // The ends are world ranks. `start` may lie ahead of the world's clock.
  virtual void departed(const Transfer& transfer, int from, int to, Bytes size, Seconds start) = 0;

  // `stand_in` crosses the network for it, and it will not arrive before `until`.
  virtual void throttled(const Transfer& transfer, const Transfer& stand_in, Seconds until) = 0;

  // Only for a transfer that crosses links.
  virtual void routed(const Shipment& shipment, const Route& route, Seconds latency, const Paths& paths) = 0;

  // The requests that the arrival is about to complete; either may be null.
  virtual void arrived(const Transfer& transfer, const mpi::Request* send, const mpi::Request* receive) = 0;

  // A one-sided operation has no request at its target, and seldom one at its origin.
  virtual void arrived_one_sided(const Transfer& transfer) = 0;

 protected:
  ~MessageObserver() = default;
};

// Hidden, or the shim would load its address from a table first.
[[gnu::visibility("hidden")]] inline MessageObserver* messages = nullptr;

}  // namespace emu::trace
