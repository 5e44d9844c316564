// Whose code is running: a rank's, the emulator's, or neither's.
//
// The shim is also loaded into processes that it does not emulate (wrapper scripts), and is called by
// constructors before the run starts and by the application's threads. So an interposed function first asks
// in_application(), and otherwise behaves as the real one.
#pragma once

#include <atomic>

#include "preload/core/driver_hooks.h"

namespace emu::shim {

namespace detail {
enum class Side : char { Outside, Application, Emulator };
extern __thread Side side __attribute__((tls_model("initial-exec")));
extern __thread bool on_rank_thread __attribute__((tls_model("initial-exec")));
extern __thread bool on_adopted_thread __attribute__((tls_model("initial-exec")));
extern __thread bool on_simulator_thread __attribute__((tls_model("initial-exec")));
extern int current_rank;
extern bool measuring;
extern bool threads_are_actors;  // those of the current rank
extern bool ranks_meet;          // outside MPI; see libc/waits/meetings.h
// Whether any of those three is set, and a scope has more to do than change sides.
extern bool scopes_have_duties;
inline void update_duties() { scopes_have_duties = measuring || threads_are_actors || ranks_meet; }
void leave_program(const void* caller);
void return_to_program();
void charge_burst(const void* caller);
void start_burst();
void restart_burst();  // leaves out its time so far
extern std::atomic<int> waiting_signals;
}  // namespace detail

// True while a rank's own code runs on the simulator's thread.
inline bool in_application() { return detail::side == detail::Side::Application; }

// True on a thread that a rank started, until it is adopted. Such a thread runs only while its rank is the
// current one. It may not open an EmulatorScope, nor use the job or the engine.
inline bool on_rank_thread() { return detail::on_rank_thread; }

// True on such a thread once it is an actor. It then runs on the simulator's thread, as the main one does,
// but has thread-local variables of its own.
inline bool on_adopted_thread() { return detail::on_adopted_thread; }

// True in the own code of a rank whose threads have been adopted.
inline bool takes_turns() { return detail::threads_are_actors && in_application(); }

// True in a rank's own code, on any of its threads.
inline bool in_rank() { return in_application() || on_rank_thread(); }

// True on the thread that runs every actor, whatever it is doing.
inline bool on_simulator_thread() { return detail::on_simulator_thread; }

// False on any other thread, in a forked child, and while the loader opens a library. The emulator's records
// are not locked, so they must be left alone there.
inline bool may_touch_records() { return detail::side != detail::Side::Outside; }

inline int current_rank() { return detail::current_rank; }

// Brackets the emulator's work within a call from the application. On entry the rank is charged for what it
// computed since the last call; until the end, time is not measured and libc is not interposed.
class EmulatorScope {
 public:
  // `caller` tells the places in the program apart.
  [[gnu::always_inline]] explicit EmulatorScope(const void* caller = __builtin_return_address(0))
      : outer_(detail::side) {
    detail::side = detail::Side::Emulator;
    if (has_unusual_arithmetic()) [[unlikely]]
      __builtin_ia32_ldmxcsr(kUsualModes);
    if (detail::scopes_have_duties && outer_ == detail::Side::Application) detail::leave_program(caller);
  }
  ~EmulatorScope() {
    if (detail::scopes_have_duties && outer_ == detail::Side::Application) detail::return_to_program();
    if (has_unusual_arithmetic()) [[unlikely]]
      __builtin_ia32_ldmxcsr(arithmetic_);
    detail::side = outer_;
    if (detail::waiting_signals.load(std::memory_order_relaxed) != 0 && in_application()) [[unlikely]]
      driver.deliver_waiting_signals();
  }
  EmulatorScope(const EmulatorScope&) = delete;
  EmulatorScope& operator=(const EmulatorScope&) = delete;

 private:
  // A rank's rounding mode must not move the clock, nor its traps fire on the simulator's infinities.
  static constexpr unsigned kUsualModes = 0x1f80;
  static constexpr unsigned kExceptionFlags = 0x3f;
  bool has_unusual_arithmetic() const { return (arithmetic_ & ~kExceptionFlags) != kUsualModes; }

  detail::Side outer_;
  unsigned arithmetic_ = __builtin_ia32_stmxcsr();
};

// The reverse: brackets a call from the emulator back into the application.
class ApplicationScope {
 public:
  ApplicationScope() : outer_(detail::side) {
    if (detail::measuring) detail::start_burst();
    detail::side = detail::Side::Application;
  }
  ~ApplicationScope() {
    detail::side = outer_;
    if (detail::measuring) detail::charge_burst(nullptr);
  }
  ApplicationScope(const ApplicationScope&) = delete;
  ApplicationScope& operator=(const ApplicationScope&) = delete;

 private:
  detail::Side outer_;
};

}  // namespace emu::shim
