// Checks BLAS calls from the inside. The argument says what to expect: `costs`, those of blas_platform.toml;
// `results`, the real ones; or `folded`, that dcopy spares allocations of a megabyte.
#include <cblas.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// As C programs commonly declare them: without the hidden lengths of strings.
void dgemm_(char*, char*, int*, int*, int*, double*, double*, int*, double*, int*, double*, double*, int*);
void dtrsm_(char*, char*, char*, char*, int*, int*, double*, double*, int*, double*, int*);
void dgemv_(char*, int*, int*, double*, double*, int*, double*, int*, double*, double*, int*);
void dger_(int*, int*, double*, double*, int*, double*, int*, double*, int*);
void dtrsv_(char*, char*, char*, int*, double*, int*, double*, int*);
void daxpy_(int*, double*, double*, int*, double*, int*);
void dscal_(int*, double*, double*, int*);
void dswap_(int*, double*, int*, double*, int*);
void dcopy_(int*, double*, int*, double*, int*);
int idamax_(int*, double*, int*);

#define INT(value) (&(int){value})
#define REAL(value) (&(double){value})

static int failures;

static void expect(const char* what, double actual, double expected) {
  if (fabs(actual - expected) < 1e-3) return;
  fprintf(stderr, "%s: %g instead of %g\n", what, actual, expected);
  ++failures;
}

// The digits of a cost are the kernel's number, m, n and k.
#define COSTS(seconds, call)                     \
  do {                                           \
    const double start = MPI_Wtime();            \
    call;                                        \
    expect(#call, MPI_Wtime() - start, seconds); \
  } while (0)

static void check_costs(void) {
  double a[81] = {1}, b[81] = {1}, c[81] = {7};
  COSTS(1234, dgemm_("N", "T", INT(2), INT(3), INT(4), REAL(1), a, INT(9), b, INT(9), REAL(0), c, INT(9)));
  COSTS(1234, cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, 2, 3, 4, 1, a, 9, b, 9, 0, c, 9));
  COSTS(1324, cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 2, 3, 4, 1, a, 9, b, 9, 0, c, 9));
  COSTS(0, dgemm_("N", "N", INT(0), INT(3), INT(4), REAL(1), a, INT(9), b, INT(9), REAL(0), c, INT(9)));
  COSTS(2232, dtrsm_("l", "U", "N", "U", INT(2), INT(3), REAL(1), a, INT(9), c, INT(9)));
  COSTS(2233, dtrsm_("R", "U", "N", "U", INT(2), INT(3), REAL(1), a, INT(9), c, INT(9)));
  COSTS(2233,
        cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasUnit, 2, 3, 1, a, 9, c, 9));
  COSTS(2322,
        cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasUnit, 2, 3, 1, a, 9, c, 9));
  COSTS(3231, dgemv_("N", INT(2), INT(3), REAL(1), a, INT(9), b, INT(1), REAL(0), c, INT(1)));
  COSTS(3321, cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 3, 1, a, 9, b, 1, 0, c, 1));
  COSTS(4231, dger_(INT(2), INT(3), REAL(1), a, INT(1), b, INT(1), c, INT(9)));
  COSTS(4231, cblas_dger(CblasColMajor, 2, 3, 1, a, 1, b, 1, c, 9));
  COSTS(5441, dtrsv_("U", "N", "U", INT(4), a, INT(9), c, INT(1)));
  COSTS(5441, cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasUnit, 4, a, 9, c, 1));
  COSTS(6151, daxpy_(INT(5), REAL(2), a, INT(1), c, INT(1)));
  COSTS(6151, cblas_daxpy(5, 2, a, 1, c, 1));
  COSTS(7151, dscal_(INT(5), REAL(2), c, INT(1)));
  COSTS(7151, cblas_dscal(5, 2, c, 1));
  COSTS(8151, dcopy_(INT(5), a, INT(1), b, INT(1)));
  COSTS(8151, cblas_dcopy(5, a, 2, b, 3));
  COSTS(9151, expect("idamax_", idamax_(INT(5), a, INT(1)), 1));
  COSTS(9151, expect("cblas_idamax", cblas_idamax(5, a, 1), 0));
  COSTS(0, dswap_(INT(5), a, INT(1), c, INT(1)));
  COSTS(0, cblas_dswap(5, a, 1, c, 1));
  expect("an output of the modelled kernels", c[0], 7);
}

// Runs a call on x = (1, 2) and y = (3, 4), and checks y. By columns, a is [2 1; 0 4].
#define GIVES(first, second, call)                         \
  do {                                                     \
    double a[] = {2, 0, 1, 4}, x[] = {1, 2}, y[] = {3, 4}; \
    (void)a, (void)x;                                      \
    call;                                                  \
    expect(#call, y[0], first);                            \
    expect(#call, y[1], second);                           \
  } while (0)

static void check_copies(void) {
  GIVES(1, 2, dcopy_(INT(2), x, INT(1), y, INT(1)));
  GIVES(2, 1, dcopy_(INT(2), a, INT(2), y, INT(1)));
  GIVES(1, 2, cblas_dcopy(2, a, -2, y, 1));
  GIVES(2, 1, cblas_dcopy(2, x, 1, y, -1));
  GIVES(1, 1, cblas_dcopy(2, x, 0, y, 1));
  GIVES(3, 4, cblas_dcopy(0, x, 1, y, 1));
}

static void check_results(void) {
  GIVES(11, 20, dgemm_("N", "N", INT(2), INT(1), INT(2), REAL(2), a, INT(2), x, INT(2), REAL(1), y, INT(2)));
  GIVES(7, 22, cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 1, 2, 2, a, 2, x, 1, 1, y, 1));
  GIVES(2, 2, dtrsm_("L", "U", "N", "N", INT(2), INT(1), REAL(2), a, INT(2), y, INT(2)));
  GIVES(2, 2,
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, 2, 1, 2, a, 2, y, 2));
  GIVES(11, 20, dgemv_("N", INT(2), INT(2), REAL(2), a, INT(2), x, INT(1), REAL(1), y, INT(1)));
  GIVES(11, 20, cblas_dgemv(CblasColMajor, CblasNoTrans, 2, 2, 2, a, 2, x, 1, 1, y, 1));
  GIVES(9, 16, dger_(INT(2), INT(1), REAL(3), x, INT(1), a, INT(1), y, INT(2)));
  GIVES(9, 16, cblas_dger(CblasColMajor, 2, 1, 3, x, 1, a, 1, y, 2));
  GIVES(1, 1, dtrsv_("U", "N", "N", INT(2), a, INT(2), y, INT(1)));
  GIVES(1, 1, cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, 2, a, 2, y, 1));
  GIVES(5, 8, daxpy_(INT(2), REAL(2), x, INT(1), y, INT(1)));
  GIVES(7, 6, cblas_daxpy(2, 2, x, -1, y, 1));
  GIVES(6, 8, dscal_(INT(2), REAL(2), y, INT(1)));
  GIVES(6, 8, cblas_dscal(2, 2, y, 1));
  GIVES(1, 2, dswap_(INT(2), x, INT(1), y, INT(1)));
  GIVES(1, 2, cblas_dswap(2, x, 1, y, 1));
  GIVES(4, 4, y[0] = idamax_(INT(4), a, INT(1)));
  GIVES(3, 3, y[1] = cblas_idamax(4, a, 1));
}

static void check_folded_copies(void) {
  double* folded = malloc(1 << 20);
  volatile double* seen = folded;
  for (int stride = 1; stride <= 2; ++stride) {
    seen[0] = seen[stride] = 9;
    GIVES(3, 4, cblas_dcopy(2, folded, stride, y, 1));
    GIVES(3, 4, cblas_dcopy(2, x, 1, folded, stride));
    expect("a folded target", seen[stride], 9);
  }
  free(folded);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  check_copies();
  if (strcmp(argv[1], "results") == 0) {
    check_results();
  } else if (strcmp(argv[1], "folded") == 0) {
    check_folded_copies();
  } else {
    check_costs();
  }
  MPI_Finalize();
  return failures != 0;
}
