#include "libemu/engine/context.h"

#include <cstdint>
#include <new>

namespace emu {
namespace {

// What the ABI has a function preserve, in the order in which the switch pops it.
struct Frame {
  std::uint32_t sse_state;
  std::uint16_t x87_modes;
  void (*entry)(void*);  // r12
  void* argument;        // r13
  void* others[4];
  void (*return_address)();
};
static_assert(sizeof(Frame) == 64);

}  // namespace

extern "C" void emu_start_context();

// Unwinders stop at both functions, beyond which lies another stack or none.
asm(R"(
  .pushsection .text
  .globl emu_switch_context, emu_start_context
  .hidden emu_switch_context, emu_start_context

  .p2align 4
  .type emu_switch_context, @function
emu_switch_context:
  .cfi_startproc
  .cfi_undefined rip
  push %rbp
  push %rbx
  push %r15
  push %r14
  push %r13
  push %r12
  sub $8, %rsp
  stmxcsr (%rsp)
  fnstcw 4(%rsp)
  mov %rsp, (%rdx)
  mov (%rcx), %rsp
  fldcw 4(%rsp)
  call *%rsi
  mov %rax, %rsp
  ldmxcsr (%rsp)
  fldcw 4(%rsp)
  add $8, %rsp
  pop %r12
  pop %r13
  pop %r14
  pop %r15
  pop %rbx
  pop %rbp
  ret
  .cfi_endproc
  .size emu_switch_context, . - emu_switch_context

  .type emu_start_context, @function
  .cfi_startproc
  .cfi_undefined rip
emu_start_context:
  mov %r13, %rdi
  call *%r12
  ud2
  .cfi_endproc
  .size emu_start_context, . - emu_start_context
  .popsection
)");

SavedContext make_context(std::span<std::byte> stack, void (*entry)(void*), void* argument) {
  std::byte* top = stack.data() + stack.size();
  top -= reinterpret_cast<std::uintptr_t>(top) % 16;
  auto* frame =
      new (top - sizeof(Frame)) Frame{__builtin_ia32_stmxcsr(), 0, entry, argument, {}, emu_start_context};
  asm("fnstcw %0" : "=m"(frame->x87_modes));
  return frame;
}

}  // namespace emu
