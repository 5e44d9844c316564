// What the random MPI programs share. All ranks draw the same numbers from the same seed.
#pragma once

#include <mpi.h>
#include <stdint.h>

#include "tests/libemu/seeds.h"

static unsigned long seed;
static uint64_t random_state;

// A run that hangs or crashes cannot say its seed then, so rank 0 says it beforehand.
static inline void begin_seed(int rank) {
  random_state = seed * 0x9e3779b97f4a7c15 + 1;
  if (rank == 0) printf("seed %lu\n", seed);
  fflush(stdout);
}

// In [0, bound).
static inline int below(int bound) {
  random_state = random_state * 6364136223846793005 + 1442695040888963407;
  return (int)((random_state >> 32) * (uint64_t)bound >> 32);
}

static inline int between(int least, int most) { return least + below(most - least + 1); }

static inline void expect_at(long long value, long long expected, const char* what, int line) {
  if (value == expected) return;
  fprintf(stderr, "line %d: %s is %lld, not %lld. Repeat with TEST_SEEDS=%lu\n", line, what, value, expected,
          seed);
  exit(1);
}

#define EXPECT(value, expected) expect_at((long long)(value), (long long)(expected), #value, __LINE__)
#define HOLDS(condition) expect_at(!!(condition), 1, #condition, __LINE__)
