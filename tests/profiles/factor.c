// factor LU|QR ORDER: ScaLAPACK factors a random matrix on the heap, on a grid of 3 x 2 ranks.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void pdgetrf_(const int* m, const int* n, double* a, const int* i, const int* j, const int* layout,
              int* pivots, int* info);
void pdgeqrf_(const int* m, const int* n, double* a, const int* i, const int* j, const int* layout,
              double* factors, double* work, const int* work_size, int* info);

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int order = (int)strtol(argv[2], NULL, 10), block = 40, one = 1, work_size = 4 * block * order;
  int rank, context, info = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Cblacs_get(0, 0, &context);
  Cblacs_gridinit(&context, "Row", 3, 2);
  const int layout[9] = {1, context, order, order, block, block, 0, 0, order / 3};
  const size_t entries = (size_t)order / 3 * order / 2;
  double *matrix = calloc(entries, sizeof(double)), *work = calloc(work_size, sizeof(double));
  double* factors = calloc(order, sizeof(double));
  int* pivots = calloc(order, sizeof(int));
  srand48(rank);
  // With a fourth word it stays zero, as folded memory may.
  for (size_t i = 0; argc == 3 && i < entries; ++i) matrix[i] = drand48() - 0.5;
  if (argv[1][0] == 'L')
    pdgetrf_(&order, &order, matrix, &one, &one, layout, pivots, &info);
  else
    pdgeqrf_(&order, &order, matrix, &one, &one, layout, factors, work, &work_size, &info);
  if (rank == 0) printf("info=%d\n", info);
  free(matrix), free(work), free(factors), free(pivots);
  MPI_Finalize();
}
