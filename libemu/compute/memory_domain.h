// The memory of one socket or NUMA domain, and the work that draws on it.
//
// Each piece of work spends a share of its time waiting for memory: its rate of traffic over the most that
// its cores can stream. When together they ask for more than the domain has, all those waits lengthen by one
// factor, until the sum fits. So work that only streams gets an even share, and arithmetic is hardly slowed.
#pragma once

#include <vector>

#include "libemu/engine/engine.h"

namespace emu {

class MemoryDomain;

// Its owner sets the first four members, and keeps it in place until `on_end` has run, as an event.
struct Draw : Event {
  Seconds left = 0;  // if it were alone
  BytesPerSecond demand = 0;
  double waiting_share = 0;
  void (*on_end)(Draw&) = nullptr;

  MemoryDomain* domain = nullptr;
  double pace = 1;
};

// Work that takes its time whatever happens. It needs no events: others notice it when their own rates
// change.
struct SteadyDraw {
  Seconds from = 0;
  Seconds until = 0;
  double traffic = 0;
};

class MemoryDomain {
 public:
  MemoryDomain(Engine& engine, BytesPerSecond bandwidth);
  MemoryDomain(const MemoryDomain&) = delete;  // pending events point to it
  MemoryDomain& operator=(const MemoryDomain&) = delete;

  BytesPerSecond bandwidth() const { return bandwidth_; }

  void start(Draw& draw, Seconds time);
  void watch(const SteadyDraw& draw) { steady_.push_back(&draw); }

 private:
  struct Alarm : Event {
    MemoryDomain* domain = nullptr;
  };

  void join(Draw& draw);
  void end_earliest();
  void advance();
  void request_sharing();
  void share();
  BytesPerSecond available() const;

  Engine& engine_;
  BytesPerSecond bandwidth_;
  Seconds updated_ = 0;
  bool sharing_is_due_ = false;
  std::vector<Draw*> draws_;
  std::vector<const SteadyDraw*> steady_;
  Draw* earliest_ = nullptr;
  Alarm sharing_, ending_;
};

}  // namespace emu
