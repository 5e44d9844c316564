// Times ScaLAPACK's Cholesky factorisation: cholesky ORDER BLOCK [L|U], on the squarest grid of all ranks.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// ScaLAPACK has no header. The trailing arguments are the lengths of Fortran's strings.
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
void Cblacs_gridexit(int context);
int numroc_(const int* n, const int* block, const int* process, const int* first, const int* processes);
void descinit_(int* layout, const int* m, const int* n, const int* row_block, const int* column_block,
               const int* first_row, const int* first_column, const int* context, const int* stride,
               int* info);
void pdlaset_(const char* part, const int* m, const int* n, const double* off_diagonal,
              const double* diagonal, double* a, const int* i, const int* j, const int* layout, size_t);
void pdpotrf_(const char* triangle, const int* n, double* a, const int* i, const int* j, const int* layout,
              int* info, size_t);
void pdelget_(const char* scope, const char* topology, double* value, const double* a, const int* i,
              const int* j, const int* layout, size_t, size_t);

static const int kZero = 0, kOne = 1;

static int positive(const char* text) {
  char* end = NULL;
  const long value = strtol(text, &end, 10);
  return *end == '\0' && value > 0 && value < 1L << 31 ? (int)value : 0;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int order = argc > 2 ? positive(argv[1]) : 0, block = argc > 2 ? positive(argv[2]) : 0;
  const char* triangle = argc > 3 ? argv[3] : "L";
  if (!order || !block || argc > 4 || (*triangle != 'L' && *triangle != 'U')) {
    if (rank == 0) fputs("usage: cholesky ORDER BLOCK [L|U]\n", stderr);
    MPI_Finalize();
    return 2;
  }

  int grid[2] = {0, 0}, context, row, column, layout[9], info;
  MPI_Dims_create(ranks, 2, grid);
  Cblacs_get(0, 0, &context);
  Cblacs_gridinit(&context, "Row", grid[0], grid[1]);
  Cblacs_gridinfo(context, &grid[0], &grid[1], &row, &column);
  const int rows = numroc_(&order, &block, &row, &kZero, &grid[0]), stride = rows > 0 ? rows : 1;
  const int columns = numroc_(&order, &block, &column, &kZero, &grid[1]);
  descinit_(layout, &order, &order, &block, &block, &kZero, &kZero, &context, &stride, &info);
  double* matrix = malloc(sizeof(double) * stride * (columns > 0 ? columns : 1));
  if (!matrix) {
    fputs("cholesky: out of memory. Use more ranks, or emurun's --profile scalapack.\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

  // Ones, plus the identity. Its leading minors are k + 1, so the factor ends with sqrt((n + 1) / n).
  const double off_diagonal = 1, diagonal = 2;
  pdlaset_("A", &order, &order, &off_diagonal, &diagonal, matrix, &kOne, &kOne, layout, 1);

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  pdpotrf_(triangle, &order, matrix, &kOne, &kOne, layout, &info, 1);
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;

  double last = 0;
  pdelget_("A", " ", &last, matrix, &order, &order, layout, 1, 1);
  if (rank == 0)
    printf("cholesky ranks=%d grid=%dx%d order=%d block=%d info=%d error=%.1e seconds=%.6g\n", ranks, grid[0],
           grid[1], order, block, info, fabs(last - sqrt((order + 1.0) / order)), seconds);
  free(matrix);
  Cblacs_gridexit(context);
  MPI_Finalize();
  return info != 0;
}
