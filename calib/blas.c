// The BLAS calls that are timed, through the Fortran interface, which every BLAS has.
#include "workspace.h"

typedef const char* Flag;
typedef const int* Int;
typedef const double* In;

// Fortran passes the length of each flag after the other arguments.
void dgemm_(Flag, Flag, Int, Int, Int, In, In, Int, In, Int, In, double*, Int, size_t, size_t);
void dsymm_(Flag, Flag, Int, Int, In, In, Int, In, Int, In, double*, Int, size_t, size_t);
void dsyrk_(Flag, Flag, Int, Int, In, In, Int, In, double*, Int, size_t, size_t);
void dsyr2k_(Flag, Flag, Int, Int, In, In, Int, In, Int, In, double*, Int, size_t, size_t);
void dtrmm_(Flag, Flag, Flag, Flag, Int, Int, In, In, Int, double*, Int, size_t, size_t, size_t, size_t);
void dtrsm_(Flag, Flag, Flag, Flag, Int, Int, In, In, Int, double*, Int, size_t, size_t, size_t, size_t);
void dgemv_(Flag, Int, Int, In, In, Int, In, Int, In, double*, Int, size_t);
void dsymv_(Flag, Int, In, In, Int, In, Int, In, double*, Int, size_t);
void dger_(Int, Int, In, In, Int, In, Int, double*, Int);
void dtrmv_(Flag, Flag, Flag, Int, In, Int, double*, Int, size_t, size_t, size_t);
void dtrsv_(Flag, Flag, Flag, Int, In, Int, double*, Int, size_t, size_t, size_t);
void daxpy_(Int, In, In, Int, double*, Int);
void dcopy_(Int, In, Int, double*, Int);
void dscal_(Int, In, double*, Int);
void dswap_(Int, double*, Int, double*, Int);
double ddot_(Int, In, Int, In, Int);
double dnrm2_(Int, In, Int);
int idamax_(Int, In, Int);

static const int kStride = 1, kTriangle = kLargestTriangle;
// Updates are scaled down so that millions of them leave the data as it was drawn, far from overflow.
static const double kOne = 1, kMinusOne = -1, kSmall = -1e-6;

static void gemm(const Workspace* w, const Call* c) {
  dgemm_("N", c->variant ? "T" : "N", &c->m, &c->n, &c->k, &kSmall, w->column_panel, &c->m, w->row_panel,
         c->variant ? &c->n : &c->k, &kOne, c->block, &c->height, 1, 1);
}

static void symm(const Workspace* w, const Call* c) {
  dsymm_(c->variant ? "R" : "L", "L", &c->m, &c->n, &kSmall, w->triangle, &kTriangle, w->column_panel, &c->m,
         &kOne, c->block, &c->height, 1, 1);
}

static void syrk(const Workspace* w, const Call* c) {
  dsyrk_("L", "N", &c->n, &c->k, &kSmall, w->column_panel, &c->n, &kOne, c->block, &c->height, 1, 1);
}

static void syr2k(const Workspace* w, const Call* c) {
  dsyr2k_("L", "N", &c->n, &c->k, &kSmall, w->column_panel, &c->n, w->row_panel, &c->n, &kOne, c->block,
          &c->height, 1, 1);
}

static void trmm(const Workspace* w, const Call* c) {
  dtrmm_(c->variant ? "R" : "L", "L", c->variant ? "T" : "N", "U", &c->m, &c->n, &kOne, w->triangle,
         &kTriangle, c->block, &c->height, 1, 1, 1, 1);
}

static void trsm(const Workspace* w, const Call* c) {
  dtrsm_(c->variant ? "R" : "L", "L", c->variant ? "T" : "N", "U", &c->m, &c->n, &kOne, w->triangle,
         &kTriangle, c->block, &c->height, 1, 1, 1, 1);
}

static void gemv(const Workspace* w, const Call* c) {
  dgemv_("N", &c->m, &c->n, &kSmall, c->block, &c->height, w->row_panel, &kStride, &kOne, w->column_panel,
         &kStride, 1);
}

static void symv(const Workspace* w, const Call* c) {
  dsymv_("L", &c->n, &kSmall, c->block, &c->height, w->row_panel, &kStride, &kOne, w->column_panel, &kStride,
         1);
}

static void ger(const Workspace* w, const Call* c) {
  dger_(&c->m, &c->n, &kSmall, w->column_panel, &kStride, w->row_panel, &kStride, c->block, &c->height);
}

static void trmv(const Workspace* w, const Call* c) {
  dtrmv_("L", "N", "N", &c->n, w->triangle, &kTriangle, c->block, &kStride, 1, 1, 1);
}

static void trsv(const Workspace* w, const Call* c) {
  dtrsv_("U", "N", "N", &c->n, w->triangle, &kTriangle, c->block, &kStride, 1, 1, 1);
}

static void axpy(const Workspace* w, const Call* c) {
  daxpy_(&c->n, &kSmall, w->row_panel, &kStride, w->column_panel, &kStride);
}
static void copy(const Workspace* w, const Call* c) {
  dcopy_(&c->n, w->row_panel, &kStride, w->column_panel, &kStride);
}
static void scal(const Workspace* w, const Call* c) { dscal_(&c->n, &kMinusOne, w->column_panel, &kStride); }
static void swap(const Workspace* w, const Call* c) {
  dswap_(&c->n, w->row_panel, &kStride, w->column_panel, &kStride);
}
static void dot(const Workspace* w, const Call* c) {
  ddot_(&c->n, w->row_panel, &kStride, w->column_panel, &kStride);
}
static void nrm2(const Workspace* w, const Call* c) { dnrm2_(&c->n, w->column_panel, &kStride); }
static void iamax(const Workspace* w, const Call* c) { idamax_(&c->n, w->column_panel, &kStride); }

// Large updates get most of the time, as in the programs that are to be predicted. keep_busy() runs the
// first.
const Family kBlasFamilies[] = {
    {"dgemm", kUpdate, 60, false, gemm},        {"dgemm", kTallSkinny, 3, false, gemm},
    {"dgemm", kAnyProduct, 3, false, gemm},     {"dtrsm", kSolve, 4, false, trsm},
    {"dtrsm", kAnySolve, 1, false, trsm},       {"dtrmm", kSolve, 1.5, false, trmm},
    {"dtrmm", kAnySolve, 0.5, false, trmm},     {"dsymm", kSolve, 1.5, false, symm},
    {"dsymm", kAnySolve, 0.5, false, symm},     {"dsyrk", kSquareUpdate, 2, false, syrk},
    {"dsyr2k", kSquareUpdate, 2, false, syr2k}, {"dgemv", kMatrixVector, 0.5, true, gemv},
    {"dger", kMatrixVector, 0.5, true, ger},    {"dsymv", kSquareVector, 0.2, true, symv},
    {"dtrmv", kSquareVector, 0.2, true, trmv},  {"dtrsv", kSquareVector, 0.2, true, trsv},
    {"daxpy", kVector, 0.1, true, axpy},        {"dcopy", kVector, 0.1, true, copy},
    {"dscal", kVector, 0.1, true, scal},        {"dswap", kVector, 0.1, true, swap},
    {"ddot", kVector, 0.1, true, dot},          {"dnrm2", kVector, 0.1, true, nrm2},
    {"idamax", kVector, 0.1, true, iamax},      {0},
};
