// Passes a token round the ranks, each of which keeps a count among VARIABLES bytes of globals.
#include "tests/support/check.h"

static int counts[VARIABLES / sizeof(int)];

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const int size = world_size();
  const int laps = argc > 1 ? atoi(argv[1]) : 3;
  volatile int* count = &counts[sizeof counts / sizeof *counts / 2];
  for (int lap = 0; lap < laps; ++lap) {
    if (rank != 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    *count += rank;
    MPI_Send(NULL, 0, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  CHECK(*count == laps * rank);
  MPI_Finalize();
  return 0;
}
