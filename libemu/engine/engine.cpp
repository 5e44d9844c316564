#include "libemu/engine/engine.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "libemu/engine/shared_cores.h"

namespace emu {

namespace {

// Fibers woken in greater numbers at once are prefetched as they come up to run, or they would evict each
// other.
constexpr std::size_t kLongRun = 32;
constexpr std::uint64_t kTurnsPerHeartbeat = 4096;

// The saved registers, our own frames, and the innermost ones of the program.
constexpr int kLiveStackLines = 10;
constexpr int kScannedWords = 48;
constexpr int kProxyLines = 3;

// Whatever a fiber is about to use, its innermost frames point to. It reads between their variables too.
[[gnu::no_sanitize_address]] void prefetch_pointees(const Fiber& fiber) {
  constexpr std::uintptr_t kLowest = std::uintptr_t{1} << 40;
  constexpr std::uintptr_t kHighest = std::uintptr_t{1} << 47;
  const auto* words = static_cast<const std::uintptr_t*>(fiber.context);
  for (int i = 0; i < kScannedWords; ++i) {
    const std::uintptr_t word = words[i];
    // Choosing an address costs less than a branch that cannot be predicted.
    prefetch(word - kLowest < kHighest - kLowest ? reinterpret_cast<const void*>(word) : words);
  }
}

}  // namespace

struct FiberEntry {
  static void ring_alarm(Event& alarm) {
    auto& fiber = *reinterpret_cast<Fiber*>(reinterpret_cast<std::byte*>(&alarm) - offsetof(Fiber, alarm));
    --fiber.engine->alarms_;
    fiber.engine->wake(fiber);
  }

  static void run(void* argument) {
    auto& fiber = *static_cast<Fiber*>(argument);
    if (fiber.shares_cores) fiber.engine->take_core();
    fiber.body(fiber);
    fiber.engine->finish_current();
  }
};

void Engine::spawn(Fiber& fiber, std::span<std::byte> stack) {
  // Prefetching reads this far above the innermost frame, however shallow that is.
  const std::size_t usable = stack.size() - kLiveStackLines * 64;
  take_over(fiber, make_context(stack.first(usable), FiberEntry::run, &fiber));
}

void Engine::take_over(Fiber& fiber, SavedContext stopped) {
  fiber.context = stopped;
  fiber.engine = this;
  fiber.alarm.fire = FiberEntry::ring_alarm;
  fiber.suspended = false;
  fiber.finished = false;
  ++unfinished_fibers_;
  ready_.push_back(&fiber);
}

void Engine::abandon(Fiber& fiber) {
  if (std::exchange(fiber.finished, true)) return;
  if (fiber.shares_cores) cores_->leave_for_good(fiber);
  alarms_ -= fiber.alarm.pending();
  cancel(fiber.alarm);
  fiber.suspended = false;
  --unfinished_fibers_;
  std::erase(ready_, &fiber);
  const auto to_come = running_.begin() + static_cast<std::ptrdiff_t>(next_to_run_);
  running_.erase(std::remove(to_come, running_.end(), &fiber), running_.end());
}

Engine::Outcome Engine::run(Seconds horizon) {
  horizon_ = horizon;
  errno_ = &errno;
  emu_switch_context(this, choose_context, &caller_, &caller_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!queue_.empty()) return Outcome::Stopped;
  return unfinished_fibers_ == 0 ? Outcome::Finished : Outcome::Deadlock;
}

// Fires events until a fiber is to run. Null if the run is over.
[[gnu::always_inline]] inline Fiber* Engine::next_fiber() {
  while (next_to_run_ == running_.size()) {
    while (Event* event = queue_.pop_due()) {
      ++counters_.events;
      event->fire(*event);
    }
    if (!ready_.empty()) {
      running_.clear();
      running_.swap(ready_);
      next_to_run_ = 0;
    } else if (!end_of_instant_.empty()) {
      ending_.swap(end_of_instant_);
      for (Event* event : ending_) event->fire(*event);
      ending_.clear();
    } else if (queue_.empty() || (horizon_ != kInfinity && queue_.earliest() > horizon_)) {
      return nullptr;
    } else {
      queue_.advance();
    }
  }
  if (running_.size() > kLongRun)
    for (int depth = 0; depth < 3; ++depth)
      if (const std::size_t ahead = next_to_run_ + 3 - depth; ahead < running_.size())
        prefetch_stack_and_owner(*running_[ahead], depth);
  return running_[next_to_run_++];
}

[[gnu::always_inline]] inline bool Engine::leave_to_proxy(Fiber& fiber) {
  fiber.clock = std::max(fiber.clock, now());
  current_ = &fiber;
  acts_by_proxy_ = true;
  fiber.suspended = fiber.proxy->act(*fiber.proxy);
  acts_by_proxy_ = false;
  current_ = nullptr;
  return fiber.suspended;
}

[[gnu::always_inline]] inline SavedContext Engine::resume(Fiber& fiber) {
  ++counters_.switches;
  if (hooks_.before_resume) hooks_.before_resume(fiber);
  fiber.clock = std::max(fiber.clock, now());
  current_ = &fiber;
  return fiber.context;
}

SavedContext Engine::choose_context(void* engine) noexcept {
  Engine& self = *static_cast<Engine*>(engine);
  try {
    if (Fiber* last = std::exchange(self.current_, nullptr); last && last->finished) {
      --self.unfinished_fibers_;
      if (last->on_finish) last->on_finish(*last);
    }
    while (Fiber* next = self.next_fiber()) {
      if (++self.turns_ % kTurnsPerHeartbeat == 0 && self.hooks_.heartbeat) self.hooks_.heartbeat();
      if (!next->proxy || !self.leave_to_proxy(*next)) return self.resume(*next);
    }
  } catch (...) {
    self.failure_ = std::current_exception();
  }
  return self.caller_;
}

void Engine::prefetch_fiber(const Fiber& fiber, int depth) const {
  if (depth == 0 || ready_.size() < kLongRun) prefetch_stack_and_owner(fiber, depth);
}

void Engine::prefetch_stack_and_owner(const Fiber& fiber, int depth) const {
  if (depth == 0) return prefetch<3>(&fiber);
  if (fiber.proxy) return depth == 1 ? prefetch<kProxyLines>(fiber.proxy) : void();
  depth == 1 ? prefetch<kLiveStackLines>(fiber.context) : prefetch_pointees(fiber);
  if (hooks_.prefetch_owner) hooks_.prefetch_owner(fiber.owner, depth - 1);
}

[[gnu::always_inline]] inline void Engine::block() {
  EMU_ASSERT(!acts_by_proxy_);
  // Fibers share a thread, hence one errno. Each would otherwise wake up with that of the last one to run.
  const int saved_errno = *errno_;
  current_->suspended = true;
  emu_switch_context(this, choose_context, &current_->context, &caller_);
  *errno_ = saved_errno;
}

void Engine::block_until(Seconds deadline) {
  Fiber& fiber = *current_;
  schedule(fiber.alarm, deadline);
  ++alarms_;
  block();
  alarms_ -= fiber.alarm.pending();
  cancel(fiber.alarm);
}

void Engine::take_core() {
  if (!cores_->claim(*current_))
    while (!cores_->holds(*current_)) block();
  advance(cores_->settle(*current_));
}

template <typename Wait>
[[gnu::noinline]] void Engine::off_core(Wait wait) {
  cores_->give_up_at_its_clock(*current_);
  wait();
  take_core();
}

void Engine::suspend() {
  current_->shares_cores ? off_core([this] { block(); }) : block();
}

void Engine::suspend_behind(Proxy& proxy) {
  current_->proxy = &proxy;
  block();
  current_->proxy = nullptr;
  advance(0);  // in case the proxy has passed the horizon
}

void Engine::suspend_on_core() { block(); }

void Engine::suspend_until(Seconds deadline) {
  current_->shares_cores ? off_core([=, this] { block_until(deadline); }) : block_until(deadline);
}

void Engine::rest(Seconds duration) {
  if (!current_->shares_cores) return advance(duration);
  const Seconds end = current_->clock + duration;
  off_core([=, this] {
    do block_until(end);
    while (now() < end);
  });
}

void Engine::catch_up() {
  const Fiber& fiber = *current_;
  const bool alone = running_.back() == &fiber && ready_.empty() && end_of_instant_.empty();
  if (alone && fiber.clock < queue_.earliest() && fiber.clock <= horizon_) return;
  do block_until(fiber.clock);
  while (now() < fiber.clock);
}

void Engine::finish_current() {
  give_back_current();
  __builtin_unreachable();
}

void Engine::give_back_current() {
  if (current_->shares_cores) cores_->give_up_at_its_clock(*current_);
  current_->finished = true;
  emu_switch_context(this, choose_context, &current_->context, &caller_);
}

}  // namespace emu
