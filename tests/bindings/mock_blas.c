// A dgemm whose cost is known. It sleeps, which under emurun moves only the simulated clock: a millisecond
// for each product, three if A is transposed, and 100 s more the first time. It prints what it was given.
#include <stdio.h>
#include <time.h>

void dgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k,
            const double* alpha, const double* a, const int* lda, const double* b, const int* ldb,
            const double* beta, double* c, const int* ldc) {
  (void)transb, (void)alpha, (void)ldb, (void)beta;
  static int calls = 0;
  const long milliseconds = (long)*m * *n * *k * (*transa == 'T' ? 3 : 1) + (calls++ == 0 ? 100000 : 0);
  nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
  c[0] = 7;
  c[(long)*ldc * (*n - 1) + *m - 1] = 7;
  volatile double tiny = 1e-300;
  printf("real %d %d %d %d %d %d\n", *m, *n, *k, *lda, a[0] != 0 && b[0] != 0, tiny * 1e-10 == 0);
}
