// Each rank prints its host, the time of a loop, and the time of a daxpy of 1000 numbers.
#include <cblas.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  static double x[1000];
  static double y[1000];
  MPI_Init(&argc, &argv);
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(host, &length);

  const double start = MPI_Wtime();
  for (volatile int i = 0; i < 5000000; ++i) {
  }
  const double looped = MPI_Wtime();
  cblas_daxpy(1000, 2, x, 1, y, 1);
  printf("%s %.9f %.6f\n", host, looped - start, MPI_Wtime() - looped);
  return MPI_Finalize();
}
