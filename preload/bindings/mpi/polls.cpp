#include "preload/bindings/mpi/polls.h"

#include <algorithm>
#include <cstdint>

#include "preload/core/run.h"

namespace emu::shim {
namespace {

bool loops_are_trusted = false;

// The saved registers and the innermost frames, where a trusted program keeps any count of its turns.
[[gnu::noinline]] std::uint64_t hash_frames_above() {
  constexpr std::size_t kBytes = 1024;
  const auto* frame = static_cast<const char*>(__builtin_frame_address(0));
  const auto* top = reinterpret_cast<const char*>(std::to_address(current_stack().end()));
  // Fletcher's sums, two words at a time: HPL polls between all its kernels, and a real hash would be a fifth
  // of its cost.
  using Words [[gnu::vector_size(16), gnu::may_alias, gnu::aligned(8)]] = std::uint64_t;
  Words sum{}, weighted{};
#pragma GCC unroll 8
  for (std::size_t i = 0, count = std::min<std::size_t>(kBytes, top - frame) / sizeof(Words); i < count; ++i)
    weighted += sum += reinterpret_cast<const Words*>(frame)[i];
  constexpr std::uint64_t kScrambler = 0x9e3779b97f4a7c15;
  return ((sum[0] * kScrambler + sum[1]) * kScrambler + weighted[0]) * kScrambler + weighted[1];
}

[[gnu::noinline]] void after_trusted_poll() {
  __builtin_unwind_init();  // pushes every register that a call preserves
  job().after_trusted_poll(hash_frames_above());
}

}  // namespace

void after_fruitless_poll() { loops_are_trusted ? after_trusted_poll() : job().after_fruitless_poll(); }

void trust_polling_loops() { loops_are_trusted = true; }

}  // namespace emu::shim
