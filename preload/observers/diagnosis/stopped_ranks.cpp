// An unwinder, libgcc's or a debugger's, can only start from running code. So we call it through a function
// whose unwinding table says that its caller is the stopped fiber: it points at the registers that the switch
// has saved. The fiber itself stays as it is.
#include "preload/observers/diagnosis/stopped_ranks.h"

#include <unwind.h>

#include <algorithm>
#include <fstream>
#include <unordered_map>
#include <vector>

#include "preload/image/stacks/backtrace.h"
#include "preload/image/stacks/call_sites.h"
#include "preload/image/privatization/privatization.h"
#include "preload/core/ranks.h"

// Calls function(argument) on `stack`, or on the present one if that is null.
extern "C" [[gnu::visibility("hidden")]] void emu_call_as_fiber(void* argument, void (*function)(void*),
                                                                emu::SavedContext fiber, void* stack);
// The offsets are those of Frame, in libemu/engine/context.cpp.
asm(R"(
  .pushsection .text
  .type emu_call_as_fiber, @function
emu_call_as_fiber:
  .cfi_startproc
  .cfi_undefined rip
  push %rbp
  push %rbx
  mov %rsp, %rbp
  mov %rdx, %rbx
  test %rcx, %rcx
  cmovnz %rcx, %rsp
  and $-16, %rsp
  .cfi_def_cfa rbx, 64
  .cfi_offset rip, -8
  .cfi_offset rbp, -16
  .cfi_offset rbx, -24
  .cfi_offset r15, -32
  .cfi_offset r14, -40
  .cfi_offset r13, -48
  .cfi_offset r12, -56
  call *%rsi
  mov %rbp, %rsp
  .cfi_undefined rip
  pop %rbx
  pop %rbp
  ret
  .cfi_endproc
  .size emu_call_as_fiber, . - emu_call_as_fiber
  .popsection
)");

// For breakpoints.
EMU_EXPORT __attribute__((noinline)) void emurun_deadlock(void*) { asm volatile(""); }

namespace emu::shim {
namespace {

struct ReturnSlot {
  std::size_t offset;  // from the saved registers
  const void* address;
};

// The return addresses on a stack, up to the first in the program. Few differ, and comparing them is a
// hundred times faster than unwinding.
struct Shape {
  std::vector<ReturnSlot> slots;
  bool reaches_program = false;
};

struct Walk {
  const std::byte* start;
  Shape shape;
};

constexpr std::size_t kSavedRegisterBytes = 56;
constexpr std::size_t kMostShapesOfOneDepth = 64;

auto& shapes_by_depth = *new std::unordered_map<std::size_t, std::vector<Shape>>;

_Unwind_Reason_Code note_frame(_Unwind_Context* frame, void* state) {
  auto& [start, shape] = *static_cast<Walk*>(state);
  const auto* address = reinterpret_cast<const std::byte*>(_Unwind_GetIP(frame));
  const auto* slot = reinterpret_cast<const std::byte*>(_Unwind_GetCFA(frame)) - sizeof address;
  if (!address) return _URC_END_OF_STACK;
  if (shape.slots.empty() && slot != start + kSavedRegisterBytes)
    return _URC_NO_REASON;  // still on the reporter's stack
  shape.slots.push_back({static_cast<std::size_t>(slot - start), original_address(address)});
  shape.reaches_program = is_in_program(address - 1);
  return shape.reaches_program ? _URC_END_OF_STACK : _URC_NO_REASON;
}

const void* site_of(const Shape& shape) {
  return shape.reaches_program ? static_cast<const std::byte*>(shape.slots.back().address) - 1 : nullptr;
}

}  // namespace

const void* where_stopped(int rank) {
  const SavedContext context = job().process(rank).fiber.context;
  const auto* start = static_cast<const std::byte*>(context);
  const std::span<const std::byte> stack = rank_stacks()[rank];
  const auto depth = static_cast<std::size_t>(stack.data() + stack.size() - start);
  const auto holds = [&](const ReturnSlot& slot) {
    return original_address(*reinterpret_cast<const void* const*>(start + slot.offset)) == slot.address;
  };
  std::vector<Shape>& shapes = shapes_by_depth[depth];
  for (const Shape& shape : shapes)
    if (std::ranges::all_of(shape.slots, holds)) return site_of(shape);

  Walk walk{start};
  emu_call_as_fiber(
      &walk, [](void* state) { _Unwind_Backtrace(note_frame, state); }, context, nullptr);
  // The program may have switched to a stack of its own.
  if (walk.shape.reaches_program && depth < stack.size() && shapes.size() < kMostShapesOfOneDepth)
    shapes.push_back(walk.shape);
  return site_of(walk.shape);
}

bool under_debugger() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.starts_with("TracerPid:")) return line != "TracerPid:\t0";
  return false;
}

void show_ranks_to_debugger() {
  for (int rank = 0; rank < job().size(); ++rank) {
    Fiber& fiber = job().process(rank).fiber;
    if (fiber.finished) continue;
    switch_to_owner(fiber);
    emu_call_as_fiber(nullptr, emurun_deadlock, fiber.context, fiber.context);
  }
}

}  // namespace emu::shim
