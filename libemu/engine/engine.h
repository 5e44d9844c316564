// The sequential simulator: a clock, events, and fibers that take turns on one thread.
//
// A fiber is a function with a stack of its own, which can stop in the middle and go on later. Each has its
// own clock and may run ahead of the world: computing for a second is an addition, not a switch. Before it
// looks at anything that others could still change in the meantime, it calls catch_up().
//
// Within one instant the order is fixed: events in the order they were scheduled, then the fibers that they
// woke, in the order of waking, then the end-of-instant events; and again while any of these makes more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "libemu/base/quantities.h"
#include "libemu/engine/context.h"
#include "libemu/engine/event_queue.h"

namespace emu {

class Engine;
class SharedCores;

// Takes a suspended fiber's turns, on the engine's stack and without its owner's memory. It must not block.
struct Proxy {
  bool (*act)(Proxy&) = nullptr;  // false if the fiber itself is to go on now
};

struct Fiber {
  Seconds clock = 0;
  SavedContext context = nullptr;
  std::int32_t owner = 0;  // the process whose memory must be in place while it runs
  bool suspended = false;
  bool finished = false;
  bool shares_cores = false;  // otherwise it has a core to itself, or needs none
  Proxy* proxy = nullptr;
  Event alarm;
  Engine* engine = nullptr;
  void (*body)(Fiber&) = nullptr;
  void (*on_finish)(Fiber&) = nullptr;  // runs off the fiber's stack, so it may release that
};

class Engine {
 public:
  enum class Outcome { Finished, Deadlock, Stopped };

  struct Counters {
    std::uint64_t events = 0;
    std::uint64_t switches = 0;
  };

  // All run on the engine's own stack.
  struct Hooks {
    void (*before_resume)(Fiber&) = nullptr;
    void (*heartbeat)() = nullptr;                           // every few thousand turns
    void (*prefetch_owner)(int owner, int depth) = nullptr;  // depths 0 and 1, ahead of before_resume
  };

  Seconds now() const { return queue_.now(); }
  const Counters& counters() const { return counters_; }
  std::size_t pending_events() const { return queue_.size(); }
  // For an event: nothing else happens before this time, unless the event itself causes it.
  Seconds quiet_until() const {
    if (!ready_.empty() || !end_of_instant_.empty()) return now();
    return std::min(queue_.empty() ? kInfinity : queue_.earliest(), horizon_);
  }
  // For the running fiber: nothing is still to happen before this time.
  Seconds settled_until() const {
    return next_to_run_ < running_.size() ? now() : std::min(quiet_until(), current_->clock);
  }
  bool has_only_alarms() const { return queue_.size() == alarms_ && end_of_instant_.empty(); }
  const Hooks& hooks() const { return hooks_; }
  void set_hooks(Hooks hooks) { hooks_ = hooks; }
  void set_shared_cores(SharedCores& cores) { cores_ = &cores; }

  void schedule(Event& event, Seconds time, Prefetcher prefetcher = nullptr) {
    queue_.schedule(event, time, prefetcher);
  }
  void cancel(Event& event) { queue_.cancel(event); }

  // Fires the event once everything else at the present time has run. The caller avoids duplicates.
  void at_end_of_instant(Event& event) { end_of_instant_.push_back(&event); }

  // The fiber starts at once, with the clock, owner and body that it holds.
  void spawn(Fiber& fiber, std::span<std::byte> stack);

  // As spawn(), for code that has stopped elsewhere and now goes on as this fiber.
  void take_over(Fiber& fiber, SavedContext stopped);

  // Ends a fiber that is not running, wherever it is. It must stay readable.
  void abandon(Fiber& fiber);

  // Runs until nothing is left to do, or until the next event lies beyond `horizon`.
  Outcome run(Seconds horizon = kInfinity);

  // Lets a suspended fiber go on, no earlier than the present. Does nothing to any other.
  void wake(Fiber& fiber) {
    if (!fiber.suspended) return;
    fiber.suspended = false;
    ready_.push_back(&fiber);
  }

  // For a fiber that will soon be resumed; depths 0 to 2, as for a Prefetcher.
  void prefetch_fiber(const Fiber& fiber, int depth) const;

  // Null between fibers. The functions below are for the running fiber alone.
  Fiber* current() const { return current_; }

  void advance(Seconds duration) {
    current_->clock += duration;
    if (is_beyond_horizon() && !acts_by_proxy_) [[unlikely]]
      catch_up();
  }
  bool is_beyond_horizon() const { return current_->clock > horizon_; }
  bool acts_by_proxy() const { return acts_by_proxy_; }

  // Lets time pass with no work to do. This and the next two leave a shared core to others meanwhile.
  void rest(Seconds duration);

  // Returns when somebody calls wake().
  void suspend();

  // Returns when somebody calls wake(), or else when the world reaches `deadline`.
  void suspend_until(Seconds deadline);

  // As suspend(), but each wake() goes to the proxy, until that gives way. Not for a fiber that shares cores.
  void suspend_behind(Proxy& proxy);

  // As suspend(), for a fiber that is at work meanwhile, and so keeps its core.
  void suspend_on_core();

  // Returns when everything that happens before the fiber's clock has happened. now() may still be
  // earlier, if nothing else was to happen in between.
  void catch_up();

  // Ends the running fiber from any depth. Destructors on its stack do not run.
  [[noreturn]] void finish_current();

  // Ends a fiber that was taken over. Returns when its `context` is resumed, outside the engine.
  void give_back_current();

 private:
  static SavedContext choose_context(void* engine) noexcept;
  Fiber* next_fiber();
  void prefetch_stack_and_owner(const Fiber& fiber, int depth) const;
  bool leave_to_proxy(Fiber& fiber);
  SavedContext resume(Fiber& fiber);
  void block();
  void block_until(Seconds deadline);
  template <typename Wait>
  void off_core(Wait wait);
  void take_core();

  Fiber* current_ = nullptr;
  SavedContext caller_ = nullptr;  // of run(), below which the engine has its own stack
  Seconds horizon_ = kInfinity;
  bool acts_by_proxy_ = false;
  std::uint64_t turns_ = 0;
  int* errno_ = nullptr;
  Hooks hooks_;
  SharedCores* cores_ = nullptr;
  Counters counters_;
  std::size_t unfinished_fibers_ = 0;
  std::size_t alarms_ = 0;
  std::vector<Fiber*> ready_;
  std::vector<Fiber*> running_;
  std::size_t next_to_run_ = 0;
  std::exception_ptr failure_;
  std::vector<Event*> end_of_instant_;
  std::vector<Event*> ending_;
  EventQueue queue_;

  friend struct FiberEntry;
};

}  // namespace emu
