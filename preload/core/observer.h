// Where the shim announces what the running rank is doing. With no observer, an announcement is one branch.
//
// They all belong inside an EmulatorScope, so no rank pays for the observer's time.
#pragma once

#include <string_view>

#include "libemu/base/quantities.h"
#include "libemu/mpi/call.h"

namespace emu::shim {

// Each of the first three is followed by ended(). None is marked cold, or GCC 12 takes the code after an
// announcement for cold too, and gives every call a slow way out.
class RankObserver {
 public:
  virtual void call_began(const mpi::Call& call, const void* return_address) = 0;
  virtual void kernel_began(std::string_view name) = 0;
  virtual void sleep_began() = 0;
  virtual void ended() = 0;

  // Those that really run too, which takes cutting the measured burst around them.
  bool shows_kernels = true;

 protected:
  ~RankObserver() = default;
};

// Hidden, or the shim would load its address from a table first.
[[gnu::visibility("hidden")]] inline RankObserver* rank_observer = nullptr;

struct ObservedScope {
  ObservedScope() = default;
  ObservedScope(const ObservedScope&) = delete;
  ObservedScope& operator=(const ObservedScope&) = delete;
  [[gnu::always_inline]] ~ObservedScope() {
    if (rank_observer) [[unlikely]]
      rank_observer->ended();
  }
};

struct ObservedCall : ObservedScope {
  // Being inlined, it sees the return address of the function that it is in.
  [[gnu::always_inline]] explicit ObservedCall(const mpi::Call& call) {
    if (rank_observer) [[unlikely]]
      rank_observer->call_began(call, __builtin_return_address(0));
  }
  [[gnu::always_inline]] ObservedCall(const mpi::Call& call, const void* return_address) {
    if (rank_observer) [[unlikely]]
      rank_observer->call_began(call, return_address);
  }
};

struct ObservedKernel : ObservedScope {
  template <typename Name>
  explicit ObservedKernel(const Name& name) {
    if (rank_observer) [[unlikely]]
      rank_observer->kernel_began(name);
  }
};

struct ObservedSleep : ObservedScope {
  ObservedSleep() {
    if (rank_observer) [[unlikely]]
      rank_observer->sleep_began();
  }
};

}  // namespace emu::shim
