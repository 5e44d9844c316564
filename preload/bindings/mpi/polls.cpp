#include "preload/bindings/mpi/polls.h"

#include <algorithm>
#include <functional>
#include <string_view>

#include "preload/core/run.h"

namespace emu::shim {
namespace {

bool loops_are_trusted = false;

// The saved registers and the innermost frames, where a trusted program keeps any count of its turns.
[[gnu::noinline]] std::uint64_t hash_frames_above() {
  constexpr std::size_t kBytes = 1024;
  const auto* frame = static_cast<const char*>(__builtin_frame_address(0));
  const auto* top = reinterpret_cast<const char*>(std::to_address(current_stack().end()));
  return std::hash<std::string_view>()({frame, std::min<std::size_t>(kBytes, top - frame)});
}

[[gnu::noinline]] void after_trusted_poll() {
  __builtin_unwind_init();  // pushes every register that a call preserves
  job().after_trusted_poll(hash_frames_above());
}

}  // namespace

void after_fruitless_poll() { loops_are_trusted ? after_trusted_poll() : job().after_fruitless_poll(); }

void trust_polling_loops() { loops_are_trusted = true; }

}  // namespace emu::shim
