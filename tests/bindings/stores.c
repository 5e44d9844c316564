// One rank works, stores a flag into its window, and works as much again. The other spins until it sees the
// flag, and prints when that was, as a share of the writer's time. The arguments are how it looks, and who of
// the two is the writer.
#include <string.h>

#include "tests/support/check.h"

static void work(long turns) {
  unsigned long value = 3;
  for (long i = 0; i < turns; ++i) __asm__ volatile("imul %0, %0" : "+r"(value));
}

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  const int is_shared = strcmp(arguments[1], "shared") == 0;
  const int writer = arguments[2][0] - '0';
  volatile int* flag = NULL;
  MPI_Win window;
  (is_shared ? MPI_Win_allocate_shared : MPI_Win_allocate)(sizeof *flag, sizeof *flag, MPI_INFO_NULL,
                                                           MPI_COMM_WORLD, (void*)&flag, &window);
  *flag = 0;
  MPI_Aint size = 0;
  int unit = 0;
  if (is_shared) MPI_Win_shared_query(window, writer, &size, &unit, (void*)&flag);
  MPI_Win_lock_all(0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  if (world_rank() == writer) {
    work(50000000);
    *flag = 1;
    work(50000000);
  } else if (is_shared) {
    while (!*flag) MPI_Win_sync(window);
  } else {
    for (int seen = 0; !seen; MPI_Win_flush(writer, window))
      MPI_Get(&seen, 1, MPI_INT, writer, 0, 1, MPI_INT, window);
  }
  const double own = MPI_Wtime() - start;
  double writers = own;
  MPI_Bcast(&writers, 1, MPI_DOUBLE, writer, MPI_COMM_WORLD);
  if (world_rank() != writer) printf("%g\n", own / writers);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  return MPI_Finalize();
}
