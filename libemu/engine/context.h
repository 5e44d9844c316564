// Switches between stacks, on x86-64.
//
// The processor predicts each return from a stack of its own, which a switch to a scheduler and back would
// spoil twice. Here the scheduler is a plain call, made on a third stack, and the switch ends in a plain
// return. Fibers mostly stop in the same chain of calls, so the next one's returns are predicted too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace emu {

// What the ABI has a function preserve, in the order in which the switch pops it.
struct SavedRegisters {
  std::uint32_t sse_state;
  std::uint16_t x87_modes;
  std::uintptr_t r12, r13, r14, r15, rbx, rbp;
  std::uintptr_t return_address;
};
static_assert(sizeof(SavedRegisters) == 64);

// Stopped code. It points to its SavedRegisters, on top of its stack, except under AddressSanitizer.
using SavedContext = void*;

// One that will call `entry`, which must not return, with the present floating-point modes.
SavedContext make_context(std::span<std::byte> stack, void (*entry)(void*), void* argument);

// Stores the caller's context in `saved`, calls `choose` below the context `host`, and goes on with the
// context that it returns. `saved` and `host` may be the same. `choose` has the x87 modes of `host`, and must
// not throw.
extern "C" void emu_switch_context(void* argument, SavedContext (*choose)(void*), SavedContext* saved,
                                   const SavedContext* host);

}  // namespace emu
