#include "libemu/compute/memory_domain.h"

#include <algorithm>
#include <utility>

namespace emu {

MemoryDomain::MemoryDomain(Engine& engine, BytesPerSecond bandwidth)
    : engine_(engine), bandwidth_(bandwidth) {
  sharing_.domain = ending_.domain = this;
  sharing_.fire = [](Event& alarm) { static_cast<Alarm&>(alarm).domain->share(); };
  ending_.fire = [](Event& alarm) { static_cast<Alarm&>(alarm).domain->end_earliest(); };
}

void MemoryDomain::start(Draw& draw, Seconds time) {
  draw.domain = this;
  draw.fire = [](Event& event) {
    auto& draw = static_cast<Draw&>(event);
    draw.domain->join(draw);
  };
  engine_.schedule(draw, time);
}

void MemoryDomain::join(Draw& draw) {
  advance();
  draws_.push_back(&draw);
  request_sharing();
}

void MemoryDomain::advance() {
  const Seconds elapsed = engine_.now() - std::exchange(updated_, engine_.now());
  if (elapsed == 0) return;
  for (Draw* draw : draws_) draw->left -= elapsed * draw->pace;
}

void MemoryDomain::request_sharing() {
  if (!std::exchange(sharing_is_due_, true)) engine_.at_end_of_instant(sharing_);
}

// The event alone decides that the earliest is over. Those within rounding of it end with it.
void MemoryDomain::end_earliest() {
  advance();
  const Seconds rounding = std::max(earliest_->left, 0.0) + 1e-15 * engine_.now();
  std::erase_if(draws_, [&](Draw* draw) {
    if (draw->left > rounding) return false;
    draw->fire = [](Event& event) { static_cast<Draw&>(event).on_end(static_cast<Draw&>(event)); };
    engine_.schedule(*draw, engine_.now());
    return true;
  });
  request_sharing();
}

// Steady work cannot give way, but it is taken to leave the others their even share.
BytesPerSecond MemoryDomain::available() const {
  BytesPerSecond taken = 0;
  auto users = static_cast<double>(draws_.size());
  for (const SteadyDraw* draw : steady_) {
    if (engine_.now() < draw->from || engine_.now() >= draw->until) continue;
    taken += draw->traffic / (draw->until - draw->from);
    ++users;
  }
  return std::max(bandwidth_ - taken, bandwidth_ * static_cast<double>(draws_.size()) / users);
}

void MemoryDomain::share() {
  sharing_is_due_ = false;
  if (draws_.empty()) return;
  const BytesPerSecond room = available();
  // Newton's method on the inverse of the total rate, which is a straight line if all draws are alike.
  constexpr int kMostSteps = 50;
  double lengthening = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    BytesPerSecond total = 0, slope = 0;
    for (Draw* draw : draws_) {
      draw->pace = 1 / (1 + draw->waiting_share * lengthening);
      total += draw->demand * draw->pace;
      slope += draw->demand * draw->waiting_share * draw->pace * draw->pace;
    }
    if (total <= room * (1 + 1e-9)) break;
    lengthening += (total / room - 1) * total / slope;
  }
  earliest_ = std::ranges::min(draws_, {}, [](const Draw* draw) { return draw->left / draw->pace; });
  engine_.schedule(ending_, engine_.now() + std::max(earliest_->left, 0.0) / earliest_->pace);
}

}  // namespace emu
