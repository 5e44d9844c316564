#include "libemu/engine/shared_cores.h"

#include <algorithm>
#include <utility>

namespace emu {

void SharedCores::add_pool(int cores, std::span<Fiber* const> fibers) {
  Pool& pool = pools_.emplace_back();
  pool.last_owner.assign(cores, kNone);
  for (int core = 0; core < cores; ++core) pool.idle.push_back(core);
  for (Fiber* fiber : fibers) {
    fiber->shares_cores = true;
    Seat& seat = seats_[fiber->owner];
    seat.fire = give_up;
    seat.pool = &pool;
    seat.fiber = fiber;
  }
}

void SharedCores::give_up_at_its_clock(Fiber& fiber) { engine_.schedule(seats_[fiber.owner], fiber.clock); }

void SharedCores::leave_for_good(Fiber& fiber) {
  Seat& seat = seats_[fiber.owner];
  std::erase(seat.pool->queue, &seat);
  if (seat.holds) engine_.schedule(seat, engine_.now());
}

void SharedCores::give_up(Event& event) {
  auto& seat = static_cast<Seat&>(event);
  Pool& pool = *seat.pool;
  seat.holds = false;
  if (pool.queue.empty()) return pool.idle.push_back(seat.core);
  Seat& next = *pool.queue.front();
  pool.queue.pop_front();
  hand_over(next, seat.core);
  next.fiber->engine->wake(*next.fiber);
}

void SharedCores::hand_over(Seat& seat, int core) {
  const int previous = std::exchange(seat.pool->last_owner[core], seat.fiber->owner);
  seat.displaced_another = previous != kNone && previous != seat.fiber->owner;
  seat.core = core;
  seat.holds = true;
}

bool SharedCores::claim(Fiber& fiber) {
  Seat& seat = seats_[fiber.owner];
  Pool& pool = *seat.pool;
  engine_.cancel(seat);
  if (seat.holds) return true;
  if (pool.idle.empty()) {
    pool.queue.push_back(&seat);
    return false;
  }
  const auto own = std::ranges::find(pool.idle, seat.core);
  const auto chosen = own != pool.idle.end() ? own : pool.idle.begin();
  hand_over(seat, *chosen);
  pool.idle.erase(chosen);
  return true;
}

Seconds SharedCores::settle(const Fiber& fiber) {
  return std::exchange(seats_[fiber.owner].displaced_another, false) ? switch_cost_ : 0;
}

}  // namespace emu
