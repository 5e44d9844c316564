// The two loops by which a core's speed is stated. emucalib times them on a cluster, and emurun on its host,
// which can then convert its own times. They are in assembly so that no compiler changes what they measure.
#pragma once

enum {
  // A multiplication of integers takes three cycles on every x86-64 core since Nehalem and Zen.
  kCyclesPerTurn = 3 * 8,
  kFlopsPerTurn = 2 * 12,
  // Both sides time as many turns, since a core throttles the arithmetic when it goes on for long.
  kDependentTurns = 100,
  kArithmeticTurns = 600,
};

// Each operation waits for the one before.
static inline void run_dependent_loop(long turns) {
  long value = 3;
  __asm__ volatile(
      ".p2align 5\n"
      "1: .rept 8; imul %1, %1; .endr\n"
      "dec %0; jnz 1b"
      : "+r"(turns), "+r"(value)
      :
      : "cc");
}

// As many additions and multiplications of pairs of doubles as the core can do at once. That is what
// compilers emit by default; wider vectors are left to the costs of kernels.
static inline void run_arithmetic_loop(long turns) {
  __asm__ volatile(
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12; xorpd %%xmm\\n, %%xmm\\n; .endr\n"
      ".p2align 5\n"
      "1: .irp n, 0, 1, 2, 3, 4, 5; movapd %%xmm12, %%xmm13; mulpd %%xmm12, %%xmm13; addpd %%xmm13, "
      "%%xmm\\n; .endr\n"
      "dec %0; jnz 1b"
      : "+r"(turns)
      :
      : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
        "xmm11", "xmm12", "xmm13");
}
