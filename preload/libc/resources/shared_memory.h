// The memory through which ranks can see each other: shared windows, segments and mapped files.
#pragma once

#include <atomic>
#include <cstddef>

namespace emu::shim {

namespace detail {
inline std::atomic<bool> has_shared_memory = false;
bool lies_in_shared_memory(const volatile void* address);
}  // namespace detail

// Any thread may call these.
void note_shared_memory(const void* begin, std::size_t size);
void forget_shared_memory(const void* begin, std::size_t size);

inline bool is_shared_memory(const volatile void* address) {
  return detail::has_shared_memory.load(std::memory_order_relaxed) && detail::lies_in_shared_memory(address);
}

}  // namespace emu::shim
