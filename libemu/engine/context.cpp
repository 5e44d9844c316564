#include "libemu/engine/context.h"

#include <cstdint>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define EMU_BARE_SWITCH "emu_bare_switch"
#else
#define EMU_BARE_SWITCH "emu_switch_context"
#endif

extern "C" void emu_start_context();

namespace emu {
namespace {

SavedRegisters* make_frame(std::span<std::byte> stack, void (*entry)(void*), void* argument) {
  std::byte* top = stack.data() + stack.size();
  top -= reinterpret_cast<std::uintptr_t>(top) % 16;
  auto* frame = new (top - sizeof(SavedRegisters))
      SavedRegisters{.sse_state = __builtin_ia32_stmxcsr(),
                     .r12 = reinterpret_cast<std::uintptr_t>(entry),
                     .r13 = reinterpret_cast<std::uintptr_t>(argument),
                     .return_address = reinterpret_cast<std::uintptr_t>(emu_start_context)};
  asm("fnstcw %0" : "=m"(frame->x87_modes));
  return frame;
}

}  // namespace

// Unwinders stop at both functions, beyond which lies another stack or none. In a section of their own, they
// are not taken for the last lines that were compiled.
asm(R"(
  .pushsection .text.emu_context, "ax", @progbits
  .macro emu_define_switch name
  .globl \name
  .hidden \name
  .p2align 4
  .type \name, @function
\name:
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
  .size \name, . - \name
  .endm
  emu_define_switch )" EMU_BARE_SWITCH R"(

  .globl emu_start_context
  .hidden emu_start_context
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

#ifndef __SANITIZE_ADDRESS__

SavedContext make_context(std::span<std::byte> stack, void (*entry)(void*), void* argument) {
  return make_frame(stack, entry, argument);
}

#else

// AddressSanitizer must know which stack is in use: when an exception is thrown, it clears the marks around
// that stack's variables. So here a context has its stack's bounds beside its registers.
extern "C" void emu_bare_switch(void* argument, void* (*choose)(void*), void** saved, void* const* host);

namespace {

struct Bounds {
  const void* bottom = nullptr;
  std::size_t size = 0;
};

struct Stopped {
  Bounds stack;
  void* registers = nullptr;
};

// Returns the bounds that were in force.
[[gnu::no_sanitize_address]] Bounds announce(Bounds next) {
  Bounds previous;
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, next.bottom, next.size);
  __sanitizer_finish_switch_fiber(fake_stack, &previous.bottom, &previous.size);
  return previous;
}

struct Call {
  SavedContext (*choose)(void*);
  void* argument;
  const Stopped* host;
};

void* choose_and_announce(void* argument) {
  const Call call = *static_cast<Call*>(argument);  // `choose` may release the stack that holds it
  announce(call.host->stack);
  const auto& next = *static_cast<Stopped*>(call.choose(call.argument));
  announce(next.stack);
  return next.registers;
}

}  // namespace

SavedContext make_context(std::span<std::byte> stack, void (*entry)(void*), void* argument) {
  ASAN_UNPOISON_MEMORY_REGION(stack.data(), stack.size());  // an earlier fiber may have ended at any depth
  void* frame = make_frame(stack.first(stack.size() - 2 * sizeof(Stopped)), entry, argument);
  return new (static_cast<SavedRegisters*>(frame) + 1) Stopped{{stack.data(), stack.size()}, frame};
}

void emu_switch_context(void* argument, SavedContext (*choose)(void*), SavedContext* saved,
                        const SavedContext* host) {
  Stopped self{announce({})};
  announce(self.stack);
  *saved = &self;
  Call call{choose, argument, static_cast<Stopped*>(*host)};
  emu_bare_switch(&call, choose_and_announce, &self.registers, &call.host->registers);
}

#endif

}  // namespace emu
