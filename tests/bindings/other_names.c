// As a library: a BLAS with MKL's names, whose routines leave a mark; or, with OWN, a program's own daxpy. As
// a program: calls each, and prints its mark and its time.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

#define GEMM(name, Integer)                                                                                \
  void name(const char* transa, const char* transb, const Integer* m, const Integer* n, const Integer* k,  \
            const double* alpha, const double* a, const Integer* lda, const double* b, const Integer* ldb, \
            const double* beta, double* c, const Integer* ldc)

double daxpy(double factor, int count);

#if defined(BLAS)
#pragma GCC diagnostic ignored "-Wunused-parameter"
GEMM(dgemm_, int) { *c = 1; }
GEMM(dgemm, int) { *c = 2; }
GEMM(DGEMM, int) { *c = 3; }
GEMM(dgemm_64, int64_t) { *c = 4; }
GEMM(dgemm_64_, int64_t) { *c = 5; }
#elif defined(OWN)
double daxpy(double factor, int count) { return factor * count; }
#else
GEMM(dgemm_, int);
GEMM(dgemm, int);
GEMM(DGEMM, int);
GEMM(dgemm_64, int64_t);
GEMM(dgemm_64_, int64_t);

#define CALL(name, Integer)                                                              \
  {                                                                                      \
    const Integer m = 1, n = 2, k = 3;                                                   \
    double numbers[6] = {0};                                                             \
    const double start = MPI_Wtime();                                                    \
    name("N", "N", &m, &n, &k, numbers, numbers, &m, numbers, &k, numbers, numbers, &m); \
    printf("%g %.0f\n", numbers[0], MPI_Wtime() - start);                                \
  }

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  CALL(dgemm, int)
  CALL(dgemm_, int)
  CALL(DGEMM, int)
  CALL(dgemm_64, int64_t)
  CALL(dgemm_64_, int64_t)
  printf("%g\n", daxpy(1.5, 4));
  return MPI_Finalize();
}
#endif
