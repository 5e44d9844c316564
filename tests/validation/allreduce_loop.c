// allreduce_loop COUNT: prints the mean time of so many allreduces of one number.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const long count = strtol(argv[1], NULL, 10);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double sum = 0;
  for (long i = 0; i < count; ++i) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%.9g\n", MPI_Wtime() / (double)count);
  MPI_Finalize();
}
