// The one stack walker. It goes outwards from any registers: those of the running code, of a stopped fiber,
// or of code that a signal has interrupted.
//
// A walk never faults, whatever the stack holds, and does not use the program's heap. So a signal handler may
// walk, unless it has interrupted another walk.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "libemu/engine/context.h"

namespace emu::shim {

// Before the first walk. Throws InputError if libunwind cannot be loaded.
void load_stack_walker();

// By their numbers in DWARF: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, and rip.
using Registers = std::array<std::uintptr_t, 17>;

Registers registers_of(const mcontext_t& interrupted);

// As they will be when the switch returns. The first frame is then at its call of the switch.
Registers registers_of(const SavedRegisters& stopped);

// A walk from these must end before the calling function returns.
[[gnu::always_inline]] inline Registers registers_here() {
  Registers registers{};
  asm volatile(
      "mov %%rbx, 24(%0); mov %%rbp, 48(%0); mov %%rsp, 56(%0);"
      "mov %%r12, 96(%0); mov %%r13, 104(%0); mov %%r14, 112(%0); mov %%r15, 120(%0);"
      "lea 0(%%rip), %%rax; mov %%rax, 128(%0)"
      :
      : "D"(registers.data())
      : "rax", "memory");
  return registers;
}

struct StackFrame {
  const std::byte* instruction;    // within the one under way, in the rank's own copy of the code
  const std::byte* stack_pointer;  // a call has left its return address just below
};

// Shows the frames to `visit`, innermost first, until it returns false. Reading within `stack` is known to be
// safe, which makes it faster. False if the walk broke off before the outermost frame.
bool walk_stack(const Registers& start, std::span<const std::byte> stack,
                bool (*visit)(const StackFrame& frame, void* state), void* state);

template <typename Visit>
bool walk_stack(const Registers& start, std::span<const std::byte> stack, Visit visit) {
  const auto call = [](const StackFrame& frame, void* state) { return (*static_cast<Visit*>(state))(frame); };
  return walk_stack(start, stack, call, &visit);
}

}  // namespace emu::shim
