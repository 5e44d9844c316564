// The running emulation, as the interposed functions see it.
//
// The shim is also loaded into processes that it does not emulate (wrapper scripts), and is called by
// constructors before the run starts and by the application's threads. So an interposed function first asks
// in_application(), and otherwise behaves as the real one.
#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "libemu/base/quantities.h"

// Marks a function that the application's calls must reach. Everything else in the shim is hidden.
#define EMU_EXPORT extern "C" __attribute__((visibility("default")))

namespace emu {
class AddressSpaces;
struct Platform;
struct Settings;
}  // namespace emu

namespace emu::shim {

namespace detail {
enum class Side : char { Outside, Application, Emulator };
extern __thread Side side __attribute__((tls_model("initial-exec")));
extern __thread bool on_rank_thread __attribute__((tls_model("initial-exec")));
extern int current_rank;
extern bool measuring;
void charge_burst();
void start_burst();
extern std::atomic<int> waiting_signals;
void deliver_waiting_signals();
}  // namespace detail

// True while a rank's own code runs on the simulator's thread.
inline bool in_application() { return detail::side == detail::Side::Application; }

// True on a thread that a rank started. Such a thread runs only while its rank is the current one. It may not
// open an EmulatorScope, nor use the job or the engine.
inline bool on_rank_thread() { return detail::on_rank_thread; }

// True in a rank's own code, on any of its threads.
inline bool in_rank() { return in_application() || on_rank_thread(); }

inline int current_rank() { return detail::current_rank; }

// Brackets the emulator's work within a call from the application. On entry the rank is charged for what it
// computed since the last call; until the end, time is not measured and libc is not interposed.
class EmulatorScope {
 public:
  EmulatorScope() : outer_(detail::side) {
    detail::side = detail::Side::Emulator;
    if (has_unusual_arithmetic()) [[unlikely]]
      __builtin_ia32_ldmxcsr(kUsualModes);
    if (detail::measuring && outer_ == detail::Side::Application) detail::charge_burst();
  }
  ~EmulatorScope() {
    if (detail::measuring && outer_ == detail::Side::Application) detail::start_burst();
    if (has_unusual_arithmetic()) [[unlikely]]
      __builtin_ia32_ldmxcsr(arithmetic_);
    detail::side = outer_;
    if (detail::waiting_signals.load(std::memory_order_relaxed) != 0 && in_application()) [[unlikely]]
      detail::deliver_waiting_signals();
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
    if (detail::measuring) detail::charge_burst();
  }
  ApplicationScope(const ApplicationScope&) = delete;
  ApplicationScope& operator=(const ApplicationScope&) = delete;

 private:
  detail::Side outer_;
};

// Once the ranks run, `compute` and `kernels` are always set.
const Settings& settings();
const Platform& platform();
AddressSpaces& address_spaces();

// The running rank spends this much simulated time computing. Call it inside an EmulatorScope.
void charge(Seconds duration);

// Records that the program's numerical results are no longer real, and says so the first time.
void results_no_longer_real(std::string_view cause);

// The step follows the closing line and the summary. It may throw InputError.
void at_end_of_run(void (*step)());

// Feeds the progress line with the share of the host's work that is done, from 0 to 1.
void report_progress(double fraction);

// Prints "emurun: <message>" on standard error.
void notice(std::string_view message);

inline constexpr int kStatusFailure = 1;
inline constexpr int kStatusBadInput = 2;

// Prints the message, flushes what the ranks wrote, and ends the whole run.
[[noreturn]] void fail(int status, std::string_view message);

// Sees each malloc() of the application first, with the address that it will return to, and answers null to
// decline. It runs inside an EmulatorScope. free() knows what to do with memory from Folding.
using AllocationHook = void* (*)(std::size_t size, const void* call_site);
void set_allocation_hook(AllocationHook hook);

}  // namespace emu::shim
