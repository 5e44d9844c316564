#include "preload/runtime/per_rank.h"

#include <array>

#include "preload/runtime/ranks.h"

namespace emu::shim {
namespace {

// Append-only and never moved, because a rank's threads register hooks too.
template <typename T>
class Registry {
 public:
  void add(T item) {
    const std::size_t index = claimed_++;
    EMU_ASSERT(index < items_.size());
    items_[index] = item;
  }
  std::span<const T> items() const { return {items_.data(), claimed_.load(std::memory_order_relaxed)}; }

 private:
  std::atomic<std::size_t> claimed_ = 0;
  std::array<T, 32> items_{};
};

Registry<SwitchHook> switch_hooks;
Registry<void (*)()> end_hooks;

}  // namespace

void add_switch_hook(SwitchHook hook) { switch_hooks.add(hook); }
void at_rank_end(void (*function)()) { end_hooks.add(function); }

void run_leave_hooks(int rank) {
  for (const bool outermost : {true, false})
    for (const SwitchHook& hook : switch_hooks.items())
      if (hook.leave && hook.outermost == outermost) hook.leave(rank);
}

void run_enter_hooks(int rank) {
  for (const bool outermost : {false, true})
    for (const SwitchHook& hook : switch_hooks.items())
      if (hook.enter && hook.outermost == outermost) hook.enter(rank);
}

void run_end_hooks() {
  for (const auto function : end_hooks.items())
    if (function) function();
}

}  // namespace emu::shim
