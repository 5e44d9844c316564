// Steps of known work between barriers. Prints the seconds of a step: steps PATTERN TURNS STEPS
//
// A turn is one multiplication that waits for the last, or for `sweep` a number of an array, or for
// `churn` a block of the heap that is replaced by one of another size.
#include <string.h>

#include "tests/support/check.h"

static void work(double turns) {
  unsigned long value = 3;
  for (long left = (long)turns; left > 0; --left) __asm__ volatile("imul %0, %0" : "+r"(value));
}

// The blocks that stay keep the free ones from merging, as a real program's data does.
static void churn(long turns, int rank) {
  enum { kBlocks = 512 };
  static void* volatile blocks[kBlocks];
  static unsigned long state;
  for (long turn = 0; turn < turns; ++turn) {
    state = state * 6364136223846793005 + 1 + 2 * (unsigned long)rank;
    void* volatile* block = &blocks[(state >> 50) % kBlocks];
    free(*block);
    *block = malloc(1040 + (state >> 20) % 30000);
  }
}

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  const char* pattern = arguments[1];
  const long turns = strtol(arguments[2], NULL, 10), steps = strtol(arguments[3], NULL, 10);
  const int rank = world_rank(), size = world_size();
  const int sweeps = strcmp(pattern, "sweep") == 0, churns = strcmp(pattern, "churn") == 0;
  const double own = strcmp(pattern, "fixed") == 0 && rank % 100 == 37 ? 1.1 : 1;
  const double moving = strcmp(pattern, "moving") == 0 ? 2 : own;
  double* numbers = sweeps ? malloc(turns * sizeof *numbers) : NULL;
  for (long i = 0; sweeps && i < turns; ++i) numbers[i] = 1;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long step = 0; step < steps; ++step) {
    if (churns) churn(turns, rank);
    if (!sweeps && !churns) work((double)turns * (step * 7 % size == rank ? moving : own));
    for (long i = 0; sweeps && i < turns; ++i) numbers[i] = numbers[i] * 0.5 + 1;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%g\n", (MPI_Wtime() - start) / (double)steps);
  CHECK(!sweeps || numbers[rank] > 1);
  free(numbers);
  return MPI_Finalize();
}
