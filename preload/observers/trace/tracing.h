// `--trace`: where the shim says what the running rank is doing. With no trace, each hook is one branch.
//
// All but start_tracing() and finish_trace() belong inside an EmulatorScope, so no rank pays for their time.
#pragma once

#include <string_view>

#include "libemu/base/quantities.h"

namespace emu {
struct Fiber;
struct Results;
}  // namespace emu

namespace emu::shim {

[[gnu::visibility("hidden")]] inline bool tracing = false;

// Once the job exists, and before its ranks run.
void start_tracing();
// Throws InputError if the file cannot be written.
void finish_trace(const Results& results);

// In place of switch_to_owner().
void trace_switch(Fiber& fiber);

// Each of these three is followed by trace_end(). None is marked cold, or GCC 12 takes the code after a hook
// for cold too, and gives every untraced call a slow way out.
void trace_call(const char* function, const void* return_address);
void trace_kernel(std::string_view name);
void trace_sleep();
void trace_end();

// Ends a call that returns a time. Saved on the rank's stack meanwhile, that would enter a poll's
// fingerprint.
Seconds trace_end_returning(Seconds time);

// The scopes have no members: the frames of a poll are part of its fingerprint.
struct TracedScope {
  TracedScope() = default;
  TracedScope(const TracedScope&) = delete;
  TracedScope& operator=(const TracedScope&) = delete;
  [[gnu::always_inline]] ~TracedScope() {
    if (tracing) [[unlikely]]
      trace_end();
  }
};

struct TracedCall : TracedScope {
  // Being inlined, it sees the return address of the function that it is in.
  [[gnu::always_inline]] explicit TracedCall(const char* function) {
    if (tracing) [[unlikely]]
      trace_call(function, __builtin_return_address(0));
  }
};

struct TracedKernel : TracedScope {
  template <typename Name>
  explicit TracedKernel(const Name& name) {
    if (tracing) [[unlikely]]
      trace_kernel(name);
  }
};

struct TracedSleep : TracedScope {
  TracedSleep() {
    if (tracing) [[unlikely]]
      trace_sleep();
  }
};

}  // namespace emu::shim
