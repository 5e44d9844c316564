#include "preload/core/adopted_threads.h"

#include <asm/prctl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

namespace emu::shim {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"  // clang-tidy does not know GCC's

// The ABI has it point to a copy of itself.
[[gnu::noipa]] ThreadPointer thread_pointer() {
  ThreadPointer pointer = nullptr;
  asm volatile("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

// Linux allows the instruction from version 5.9 on.
[[gnu::noipa, gnu::no_stack_protector]] void set_thread_pointer(ThreadPointer pointer) {
  constexpr unsigned long kAllowsInstruction = 2;  // HWCAP2_FSGSBASE
  static const bool has_instruction = (getauxval(AT_HWCAP2) & kAllowsInstruction) != 0;
  if (pointer == thread_pointer()) return;
  long call = SYS_arch_prctl;
  if (has_instruction)
    asm volatile("wrfsbase %0" : : "r"(pointer) : "memory");
  else
    asm volatile("syscall" : "+a"(call) : "D"(ARCH_SET_FS), "S"(pointer) : "rcx", "r11", "memory");
}

#pragma GCC diagnostic pop

}  // namespace emu::shim
