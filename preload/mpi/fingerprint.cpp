#include "preload/mpi/fingerprint.h"

#include <algorithm>
#include <bit>

#include "preload/runtime/ranks.h"

namespace emu::shim {
namespace {

constexpr std::ptrdiff_t kWordsHashed = 128;

// Its own frame, where the registers were just saved, is the first of those that it reads.
[[gnu::noinline]] std::uint64_t hash_stack_above() {
  const auto* word = static_cast<const std::uint64_t*>(__builtin_frame_address(0));
  const std::span<std::byte> stack = current_stack();
  const auto* top = reinterpret_cast<const std::uint64_t*>(stack.data() + stack.size());
  // The program may run on a stack of its own making.
  const bool on_stack = word >= reinterpret_cast<const std::uint64_t*>(stack.data()) && word < top;
  const std::uint64_t* end = word + (on_stack ? std::min(kWordsHashed, top - word) : kWordsHashed / 8);
  std::uint64_t hash = 0;
  for (; word != end; ++word) hash = std::rotl(hash, 7) + *word;
  return hash;
}

[[gnu::noinline]] std::uint64_t fingerprint() {
  // Pushes every register that a call preserves; a loop's counter may live in one of them.
  __builtin_unwind_init();
  std::uint64_t hash = hash_stack_above();
  asm volatile("" : "+r"(hash));  // a tail call would pop them first
  return hash;
}

}  // namespace

void after_fruitless_poll() { job().after_fruitless_poll(fingerprint()); }

}  // namespace emu::shim
