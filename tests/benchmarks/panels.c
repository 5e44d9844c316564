// The outline of an LU factorization, for mechanisms.py. At each step a rank broadcasts a panel, of which
// only the pivots are read, and all update their matrix with it.
//
//     panels private|partial|partial-fresh STEPS
//
// With partial-fresh no panel is freed, so none can reuse the addresses of another.
#include <cblas.h>
#include <string.h>

#include "include/emu.h"
#include "tests/support/check.h"

enum { kOrder = 2048, kWidth = 128, kPanelSize = kOrder * kWidth };

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK(argc == 3);
  const int partial = strcmp(argv[1], "private") != 0;
  const int fresh = strcmp(argv[1], "partial-fresh") == 0;
  const int steps = atoi(argv[2]);

  double* matrix = malloc(sizeof(double) * kOrder * kOrder);
  CHECK(matrix);
  for (int i = 0; i < kOrder * kOrder; i += kWidth) matrix[i] = 1;

  for (int step = 0; step < steps; ++step) {
    const size_t shared[] = {0, sizeof(double) * kPanelSize};
    const size_t size = shared[1] + sizeof(double) * kWidth;
    double* panel = partial ? emu_partial_shared_malloc(size, shared, 1) : malloc(size);
    CHECK(panel);
    double* pivots = panel + kPanelSize;
    const int root = step % world_size();
    if (world_rank() == root)
      for (int i = 0; i < kPanelSize + kWidth; ++i) panel[i] = step;
    MPI_Bcast(panel, kPanelSize + kWidth, MPI_DOUBLE, root, MPI_COMM_WORLD);
    CHECK(pivots[0] == step && pivots[kWidth - 1] == step);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, kOrder, kOrder, kWidth, -1, panel, kOrder, panel,
                kOrder, 1, matrix, kOrder);
    if (!fresh) free(panel);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  free(matrix);
  MPI_Finalize();
  return 0;
}
