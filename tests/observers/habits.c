// Ways of computing and allocating that could mislead the adviser. Each hot function takes about the same
// time.
#include <mpi.h>
#include <stdlib.h>

// Neither inlined nor cloned.
#define WHOLE __attribute__((noinline, weak))

enum { kSteps = 5, kTurns = 3000000, kValues = 1 << 17 };

static volatile double sink;
static void* volatile kept;

static inline __attribute__((always_inline)) void burn(int turns) {
  double x = sink;
  for (int i = 0; i < turns; ++i) x = x * 0.999 + 1;
  sink = x;
}

WHOLE void* wrapper(size_t size) {
  void* block = malloc(size);
  if (!block) abort();
  return block;
}

WHOLE float* make_floats(void) {
  float* values = wrapper(4 * kValues * sizeof *values);
  for (int i = 0; i < 4 * kValues; ++i) values[i] = (float)i - 1000.5f;
  return values;
}

WHOLE int* make_indices(void) {
  int* indices = wrapper(kValues * sizeof *indices);
  for (int i = 0; i < kValues; ++i) indices[i] = i - 1000;
  return indices;
}

WHOLE void use_scratch(void) {
  kept = calloc(1000, 1000);
  free(kept);
}

WHOLE void set_up(void) { burn(kSteps * kTurns); }

WHOLE void inner(void) { burn(kTurns); }

WHOLE void outer(void) {
  inner();
  if (sink < 0) MPI_Abort(MPI_COMM_WORLD, 1);
  sink = 0;
}

// The compiler makes this one cloned.constprop.0.
static __attribute__((noinline)) void cloned(int turns) { burn(turns); }

static int (*volatile synchronize)(MPI_Comm) = MPI_Barrier;

WHOLE void through_pointer(void) {
  burn(kTurns);
  synchronize(MPI_COMM_WORLD);
  sink = 0;
}

WHOLE void last_act(void) { MPI_Barrier(MPI_COMM_WORLD); }

WHOLE void by_tail_calls(void) {
  burn(kTurns);
  last_act();
}

WHOLE void in_larger_runs(int ranks) {
  burn(kTurns);
  if (ranks > 100) last_act();
  sink = 0;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  float* floats = make_floats();
  kept = make_indices();
  set_up();
  for (int step = 0; step < kSteps; ++step) {
    use_scratch();
    outer();
    cloned(kTurns);
    through_pointer();
    by_tail_calls();
    in_larger_runs(2);
  }
  free(floats);
  MPI_Finalize();
  return 0;
}
