#include "preload/core/per_rank.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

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

Registry<SwitchHook> outer_hooks, inner_hooks;
Registry<void (*)()> end_hooks;

void run_each(const Registry<SwitchHook>& hooks, void (*SwitchHook::*step)(int), int rank) {
  for (const SwitchHook& hook : hooks.items())
    if (hook.*step) (hook.*step)(rank);
}

}  // namespace

// Our mmap() would take it for the rank's memory, and note that in a PerRank.
void* map_zeros(std::size_t size) {
  const long zeros =
      syscall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return zeros != -1 ? reinterpret_cast<void*>(zeros) : new std::byte[size]();
}

void add_switch_hook(SwitchHook hook) { (hook.outermost ? outer_hooks : inner_hooks).add(hook); }
void at_rank_end(void (*function)()) { end_hooks.add(function); }

void run_leave_hooks(int rank) {
  run_each(outer_hooks, &SwitchHook::leave, rank);
  run_each(inner_hooks, &SwitchHook::leave, rank);
}

void run_enter_hooks(int rank) {
  run_each(inner_hooks, &SwitchHook::enter, rank);
  run_each(outer_hooks, &SwitchHook::enter, rank);
}

void run_end_hooks() {
  for (const auto function : end_hooks.items())
    if (function) function();
}

}  // namespace emu::shim
