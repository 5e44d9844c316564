// The allocator of AddressSanitizer. In a process that has one, ours hands every call on to it.
#pragma once

#include <cstddef>

namespace emu::shim {

struct SanitizerHeap {
  void* (*malloc)(std::size_t size) noexcept;
  void (*free)(void* block) noexcept;
  void* (*calloc)(std::size_t count, std::size_t size) noexcept;
  void* (*realloc)(void* block, std::size_t size) noexcept;
  void* (*memalign)(std::size_t alignment, std::size_t size) noexcept;
};

// Filled in before any other constructor runs, or never. Hidden, as each allocation asks.
[[gnu::visibility("hidden")]] inline constinit SanitizerHeap sanitizer_heap{};

// Whether a profile has set a hook or a policy, which only our allocator can follow.
bool profile_treats_allocations();

inline bool has_address_sanitizer() { return __builtin_expect(sanitizer_heap.malloc != nullptr, 0); }

}  // namespace emu::shim
