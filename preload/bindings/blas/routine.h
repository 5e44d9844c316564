// A BLAS routine under one of its names.
#pragma once

#include <atomic>
#include <span>
#include <utility>

#include "preload/bindings/blas/blas_kernel.h"
#include "preload/bindings/blas/real_library.h"
#include "preload/bindings/blas/sampled_routine.h"

namespace emu::shim {

struct Routine {
  const char* symbol;
  const void* replacement;
  BlasKernel* kernel;
  Signature signature;
  std::atomic<void*> known_original = nullptr;
  KernelSamples* samples = nullptr;

  // Looked up late, since the library may not be loaded until just before its first call.
  void* original() {
    if (!known_original) [[unlikely]]
      known_original = find_real_routine(symbol);
    return known_original;
  }
};

// Libraries give a routine further names: MKL has dgemm and DGEMM for dgemm_, and dgemm_64 for its form with
// 64-bit integers. Each is a few instructions, which note the name and go on to the usual one's replacement.
struct OtherName {
  const char* symbol;
  Routine* usual;
  const void* entry;
  const void* target;  // both null until it is known to be BLAS
  Routine* routine;
  void* own_function;  // if the program means something else by that name

  Routine& as_routine();
};

std::span<OtherName> other_names();

extern __thread Routine* routine_by_other_name asm("emu_routine_by_other_name")
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

// A replacement's first step.
inline Routine& called_routine(Routine& usual) {
  if (!routine_by_other_name) [[likely]]
    return usual;
  return *std::exchange(routine_by_other_name, nullptr);
}

// `usual` must have the assembler's name emu_routine_`usual`.
#define EMU_OTHER_NAME(usual, other) asm("emu_other_name " #usual ", " #other);

asm(R"(
  .macro emu_other_name usual, other
  .pushsection .rodata
1: .asciz "\other"
  .popsection
  .pushsection emu_other_names, "aw"
  .p2align 3
2: .quad 1b, emu_routine_\usual, 3f, 0, 0, 0
  .popsection
  .pushsection .text
  .globl \other
  .type \other, @function
\other:
3: endbr64
  lea 2b(%rip), %r11
  jmp emu_enter_by_other_name
  .size \other, . - \other
  .popsection
  .endm
)");

}  // namespace emu::shim
