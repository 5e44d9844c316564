// What the network announces to whoever watches it. With no observer, an announcement is one branch.
//
// A message is known by the address of its Transfer, so its own record holds nothing for the observer.
#pragma once

#include "libemu/base/quantities.h"

namespace emu {

class Paths;
class Route;
struct Shipment;
struct Transfer;

class NetworkObserver {
 public:
  // `stand_in` crosses the network for it, and it will not arrive before `until`.
  virtual void throttled(const Transfer& transfer, const Transfer& stand_in, Seconds until) = 0;

  // Only for a transfer that crosses links.
  virtual void routed(const Shipment& shipment, const Route& route, Seconds latency, const Paths& paths) = 0;

 protected:
  ~NetworkObserver() = default;
};

}  // namespace emu
