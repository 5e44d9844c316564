// Walking interprets tables for every frame, while a program allocates and waits at the same few places over
// and over. So a walk remembers where it found each return address, and a later one that starts at the same
// depth only looks there, which is a hundred times faster.
#include "preload/image/stacks/call_stack.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <unordered_map>

#include "preload/core/run.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/stacks/stack_walker.h"

namespace emu::shim {
namespace {

constexpr std::size_t kMostCalls = 64;
// Arrays of varying size on the stack make ever new depths.
constexpr std::size_t kMostShortcuts = 16384;

struct ReturnSlot {
  std::size_t above_start;
  const void* address;
};

struct Shortcut {
  std::vector<ReturnSlot> slots;
  const CallStack* calls;
};

auto& known_stacks = *new std::set<CallStack>;
auto& shortcuts_by_depth = *new std::unordered_multimap<std::size_t, Shortcut>;

// In all that follows, `start` is where the innermost return address lies.

const void* word_at(const std::byte* place) { return *reinterpret_cast<const void* const*>(place); }

std::size_t depth_of(const std::byte* start, std::span<const std::byte> stack) {
  return stack.data() + stack.size() - start;
}

const CallStack* recall(const std::byte* start, std::span<const std::byte> stack) {
  const auto still_holds = [&](const ReturnSlot& slot) {
    return original_address(word_at(start + slot.above_start)) == slot.address;
  };
  for (auto [next, end] = shortcuts_by_depth.equal_range(depth_of(start, stack)); next != end; ++next)
    if (std::ranges::all_of(next->second.slots, still_holds)) return next->second.calls;
  return nullptr;
}

const CallStack& walk_and_remember(const Registers& registers, const std::byte* start,
                                   std::span<const std::byte> stack) {
  static const LoadedObject* const shim = object_at(reinterpret_cast<const void*>(&recall));
  const std::size_t depth = depth_of(start, stack);
  CallStack calls;
  std::vector<ReturnSlot> slots;
  // Not so if the program has switched to a stack of its own, or a signal handler is running.
  bool is_plain = depth < stack.size();
  walk_stack(registers, stack, [&](const StackFrame& frame) {
    const std::byte* slot = frame.stack_pointer - sizeof(void*);
    if (slots.empty() && slot != start) return true;
    const auto* call = static_cast<const std::byte*>(original_address(frame.instruction));
    slots.push_back({static_cast<std::size_t>(slot - start), call + 1});
    is_plain = is_plain && slots.back().above_start < depth && word_at(slot) == frame.instruction + 1;
    if (!shim->contains(call)) calls.push_back(call);
    return slots.size() < kMostCalls;
  });
  const CallStack& known = *known_stacks.insert(std::move(calls)).first;
  if (is_plain && !slots.empty() && shortcuts_by_depth.size() < kMostShortcuts)
    shortcuts_by_depth.emplace(depth, Shortcut{std::move(slots), &known});
  return known;
}

}  // namespace

[[gnu::noinline]] const CallStack& current_call_stack() {
  const auto* start = static_cast<const std::byte*>(__builtin_frame_address(0)) + sizeof(void*);
  const std::span<const std::byte> stack = current_stack();
  if (const CallStack* known = recall(start, stack)) return *known;
  return walk_and_remember(registers_here(), start, stack);
}

const CallStack& call_stack_of(SavedContext stopped, std::span<const std::byte> stack) {
  const auto& saved = *static_cast<const SavedRegisters*>(stopped);
  const auto* start = reinterpret_cast<const std::byte*>(&saved.return_address);
  if (const CallStack* known = recall(start, stack)) return *known;
  return walk_and_remember(registers_of(saved), start, stack);
}

}  // namespace emu::shim
