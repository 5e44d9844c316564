// Who holds which core, where fibers outnumber cores.
//
// The cores of a pool serve all its fibers, first come first served, and nobody is pre-empted. A fiber that
// has run ahead gives its core up by an event at its own clock: if it is woken before then, it never waited.
#pragma once

#include <deque>
#include <vector>

#include "libemu/engine/engine.h"

namespace emu {

class SharedCores {
 public:
  SharedCores(Engine& engine, int owners, Seconds switch_cost)
      : engine_(engine), switch_cost_(switch_cost), seats_(owners) {}

  // Before the fibers are spawned. Each must have an owner of its own.
  void add_pool(int cores, std::span<Fiber* const> fibers);

  void give_up_at_its_clock(Fiber& fiber);

  // Whether it holds a core, queues for one, or neither.
  void leave_for_good(Fiber& fiber);

  // False if the fiber must queue. It is then woken when holds() has become true.
  bool claim(Fiber& fiber);
  bool holds(const Fiber& fiber) const { return seats_[fiber.owner].holds; }

  // What it owes for having displaced another fiber. Only the first call after that says so.
  Seconds settle(const Fiber& fiber);

 private:
  static constexpr int kNone = -1;
  struct Seat;

  struct Pool {
    std::vector<int> last_owner;  // by core
    std::deque<int> idle;         // the longest idle first
    std::deque<Seat*> queue;
  };

  // Its event gives the core up.
  struct Seat : Event {
    Pool* pool = nullptr;
    Fiber* fiber = nullptr;
    int core = kNone;  // the one that it holds, or last held
    bool holds = false;
    bool displaced_another = false;
  };

  static void give_up(Event& event);
  static void hand_over(Seat& seat, int core);

  Engine& engine_;
  Seconds switch_cost_;
  std::vector<Seat> seats_;  // by owner
  std::deque<Pool> pools_;
};

}  // namespace emu
