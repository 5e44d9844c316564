// The unwinder is libgcc's, which is linked into the shim, hidden, and finds each rank's copy of an object as
// C++ exceptions do. libunwind cannot serve: Debian's archive is not position-independent, and its shared
// library would export _Unwind_* to the program.
//
// Unwinding interprets tables for every frame, while a program allocates at the same few places over and
// over. So a walk remembers where it found each return address, and a later one that starts at the same depth
// only looks there.
#include "preload/image/stacks/call_stack.h"

#include <unwind.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <unordered_map>

#include "preload/image/privatization/privatization.h"
#include "preload/core/ranks.h"

namespace emu::shim {
namespace {

constexpr std::size_t kMostFrames = 64;
// Arrays of varying size on the stack make ever new depths.
constexpr std::size_t kMostShortcuts = 16384;

struct ReturnSlot {
  std::size_t above_start;
  const void* address;
};

struct Shortcut {
  std::vector<ReturnSlot> slots;
  const CallStack* stack;
};

struct Walk {
  const std::byte* start;
  std::vector<ReturnSlot> slots;
  bool is_plain = true;  // no signal handler's frame
};

auto& known_stacks = *new std::set<CallStack>;
auto& shortcuts_by_depth = *new std::unordered_multimap<std::size_t, Shortcut>;

const void* word_at(const std::byte* place) { return *reinterpret_cast<const void* const*>(place); }

_Unwind_Reason_Code note_frame(_Unwind_Context* frame, void* state) {
  Walk& walk = *static_cast<Walk*>(state);
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
  const auto* slot = reinterpret_cast<const std::byte*>(_Unwind_GetCFA(frame)) - sizeof address;
  // NOLINTEND(performance-no-int-to-ptr)
  if (!address) return _URC_END_OF_STACK;
  if (slot < walk.start) return _URC_NO_REASON;
  walk.is_plain = walk.is_plain && word_at(slot) == address;
  walk.slots.push_back({static_cast<std::size_t>(slot - walk.start), original_address(address)});
  return walk.slots.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

[[gnu::noinline]] const CallStack& current_call_stack() {
  const auto* start = static_cast<const std::byte*>(__builtin_frame_address(0));
  const std::span<std::byte> own = current_stack();
  const auto depth = static_cast<std::size_t>(own.data() + own.size() - start);
  const auto still_holds = [&](const ReturnSlot& slot) {
    return original_address(word_at(start + slot.above_start)) == slot.address;
  };
  for (auto [next, end] = shortcuts_by_depth.equal_range(depth); next != end; ++next)
    if (std::ranges::all_of(next->second.slots, still_holds)) return *next->second.stack;

  Walk walk{start};
  _Unwind_Backtrace(note_frame, &walk);
  static const LoadedObject* const shim = object_at(reinterpret_cast<const void*>(&note_frame));
  CallStack calls;
  for (const ReturnSlot& slot : walk.slots)
    if (!shim->contains(slot.address)) calls.push_back(static_cast<const std::byte*>(slot.address) - 1);
  const CallStack& stack = *known_stacks.insert(std::move(calls)).first;
  // The program may have switched to a stack of its own.
  const bool on_own_stack =
      depth < own.size() && !walk.slots.empty() && walk.slots.back().above_start < depth;
  if (walk.is_plain && on_own_stack && shortcuts_by_depth.size() < kMostShortcuts)
    shortcuts_by_depth.emplace(depth, Shortcut{std::move(walk.slots), &stack});
  return stack;
}

}  // namespace emu::shim
