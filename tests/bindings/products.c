// products COUNT,TRANSA,M,N,K...: ranks take turns at these calls of dgemm, and print the time and C's first
// element after each.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*);

static void multiply(char transa, int m, int n, int k) {
  const int lda = transa == 'T' ? k : m;
  double* a = calloc((size_t)m * k + 128, sizeof(double));
  double* b = calloc((size_t)k * n + 128, sizeof(double));
  double* c = calloc((size_t)m * n + 128, sizeof(double));
  const double one = 1;
  const double start = MPI_Wtime();
  dgemm_(&transa, "N", &m, &n, &k, &one, a, &lda, b, &k, &one, c, &m);
  printf("call %.9g %g\n", MPI_Wtime() - start, c[0]);
  fflush(stdout);
  free(a);
  free(b);
  free(c);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int turn = 0; turn < size; ++turn) {
    for (int i = 1; turn == rank && i < argc; ++i) {
      char* rest = argv[i];
      const long count = strtol(rest, &rest, 10);
      const char transa = rest[1];
      rest += 2;
      int sizes[3];
      for (int j = 0; j < 3; ++j) sizes[j] = (int)strtol(rest + 1, &rest, 10);
      for (long call = 0; call < count; ++call) multiply(transa, sizes[0], sizes[1], sizes[2]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
