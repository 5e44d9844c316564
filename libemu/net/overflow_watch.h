// On a network that drops packets: whether the flows could have overflowed a buffer.
//
// Flows cannot say what a loss costs, which may be nothing or a timeout. So this only finds the runs whose
// time is then a lower bound. A burst is taken to leave its host at once, as it does with a wide window.
#pragma once

#include <optional>
#include <vector>

#include "libemu/base/pool.h"
#include "libemu/net/network.h"
#include "libemu/net/paths.h"

namespace emu {

struct Shipment;

class OverflowWatch {
 public:
  OverflowWatch(Engine& engine, const Platform& platform);

  // For a shipment that is about to be carried.
  void note(const Shipment& shipment);
  const std::optional<Overflow>& first() const { return first_; }

 private:
  struct Burst : Event {
    OverflowWatch* watch = nullptr;
    HostId from = 0, to = 0;
    double bytes = 0;
  };

  void leave(const Burst& burst);

  Engine& engine_;
  const Platform& platform_;
  MaxMin solver_;
  Paths paths_;
  Route route_;
  std::vector<Seconds> free_at_;  // by link, if nothing were dropped
  std::optional<Overflow> first_;
  Pool<Burst> bursts_;
};

}  // namespace emu
