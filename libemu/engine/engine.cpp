#include "libemu/engine/engine.h"

#include <algorithm>
#include <boost/context/detail/fcontext.hpp>
#include <cerrno>

namespace emu {

// Boost's bare switch rather than its fiber class, which would own the stack and unwind it on destruction.
namespace fcontext = boost::context::detail;

namespace {

constexpr std::uint64_t kSwitchesPerHeartbeat = 4096;

void ring_alarm(Event& alarm) {
  auto& fiber = *reinterpret_cast<Fiber*>(reinterpret_cast<std::byte*>(&alarm) - offsetof(Fiber, alarm));
  fiber.engine->wake(fiber);
}

// With thousands of fibers, a stack has left the cache by the time that its turn comes again.
void prefetch_stack(const Fiber& fiber) {
  constexpr int kLines = 10;
  for (int line = 0; line < kLines; ++line) __builtin_prefetch(static_cast<char*>(fiber.context) + 64 * line);
}

}  // namespace

struct FiberEntry {
  static void run(fcontext::transfer_t from) {
    auto& fiber = *static_cast<Fiber*>(from.data);
    fiber.engine->scheduler_context_ = from.fctx;
    fiber.body(fiber);
    fiber.engine->finish_current();
  }
};

void Engine::spawn(Fiber& fiber, std::span<std::byte> stack) {
  fiber.context = fcontext::make_fcontext(stack.data() + stack.size(), stack.size(), FiberEntry::run);
  fiber.engine = this;
  fiber.alarm.fire = ring_alarm;
  fiber.suspended = false;
  fiber.finished = false;
  ++unfinished_fibers_;
  ready_.push_back(&fiber);
}

Engine::Outcome Engine::run(Seconds horizon) {
  horizon_ = horizon;
  errno_ = &errno;
  for (;;) {
    run_instant();
    if (queue_.empty()) return unfinished_fibers_ == 0 ? Outcome::Finished : Outcome::Deadlock;
    if (horizon != kInfinity && queue_.earliest() > horizon) return Outcome::Stopped;
    queue_.advance();
  }
}

void Engine::run_instant() {
  for (;;) {
    while (Event* event = queue_.pop_due()) {
      ++counters_.events;
      event->fire(*event);
    }
    if (!ready_.empty()) {
      run_ready_fibers();
    } else if (!end_of_instant_.empty()) {
      ending_.swap(end_of_instant_);
      for (Event* event : ending_) event->fire(*event);
      ending_.clear();
    } else {
      return;
    }
  }
}

void Engine::run_ready_fibers() {
  running_.swap(ready_);
  prefetch_stack(*running_.front());
  for (std::size_t i = 0; i < running_.size(); ++i) {
    if (i + 1 < running_.size()) prefetch_stack(*running_[i + 1]);
    resume(*running_[i]);
  }
  running_.clear();
}

void Engine::resume(Fiber& fiber) {
  if (++counters_.switches % kSwitchesPerHeartbeat == 0 && hooks_.heartbeat) hooks_.heartbeat();
  if (hooks_.before_resume) hooks_.before_resume(fiber);
  fiber.clock = std::max(fiber.clock, now());
  current_ = &fiber;
  fiber.context = fcontext::jump_fcontext(fiber.context, &fiber).fctx;
  current_ = nullptr;
  if (fiber.finished) {
    --unfinished_fibers_;
    if (fiber.on_finish) fiber.on_finish(fiber);
  }
}

void Engine::suspend() {
  // Fibers share a thread, hence one errno. Each would otherwise wake up with that of the last one to run.
  const int saved_errno = *errno_;
  current_->suspended = true;
  scheduler_context_ = fcontext::jump_fcontext(scheduler_context_, nullptr).fctx;
  *errno_ = saved_errno;
}

void Engine::suspend_until(Seconds deadline) {
  Fiber& fiber = *current_;
  schedule(fiber.alarm, deadline);
  suspend();
  cancel(fiber.alarm);
}

void Engine::catch_up() {
  const Fiber& fiber = *current_;
  const bool alone = running_.back() == &fiber && ready_.empty() && end_of_instant_.empty();
  if (alone && fiber.clock < queue_.earliest() && fiber.clock <= horizon_) return;
  do suspend_until(fiber.clock);
  while (now() < fiber.clock);
}

void Engine::finish_current() {
  current_->finished = true;
  fcontext::jump_fcontext(scheduler_context_, nullptr);
  __builtin_unreachable();
}

}  // namespace emu
