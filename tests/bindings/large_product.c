// Large enough for OpenBLAS to share it among its threads.
#include <cblas.h>
#include <mpi.h>

enum { kOrder = 600 };
static double factor[kOrder * kOrder], product[kOrder * kOrder];

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kOrder, kOrder, kOrder, 1, factor, kOrder, factor,
              kOrder, 0, product, kOrder);
  return MPI_Finalize();
}
