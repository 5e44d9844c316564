// Rank r calls MPI_Comm_size r + 1 times, for profiler.c to count. The arguments name variables to show.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i <= rank; ++i) {
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  printf("rank %d of %d\n", rank, size);
  for (int i = 1; i < argc && rank == 0; ++i) {
    const char* value = getenv(argv[i]);
    printf("%s=%s\n", argv[i], value ? value : "unset");
  }
  return MPI_Finalize();
}
