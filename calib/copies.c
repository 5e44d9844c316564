// Stand-ins for the routines with which HPL moves rows and panels, recorded under their names.
//
// Those routines do no arithmetic. Their time goes to misses in the caches and the TLB, since the rows of a
// column-major matrix are scattered. So a loop that touches the same addresses in the same order costs about
// the same: rows picked by pivots, taken in strips of 32 columns.
#include <string.h>

#include "workspace.h"

enum { kStrip = 32 };

// Element (i, j) is at first[index(i) * row_step + j * column_step].
typedef struct {
  double* first;
  const int* index;  // null for the rows in order
  size_t row_step, column_step;
} Rows;

static Rows top_rows(const Call* c) { return (Rows){c->block, NULL, 1, c->height}; }
static Rows pivot_rows(const Call* c) { return (Rows){c->block, c->pivots, 1, c->height}; }
static Rows panel(const Workspace* w, const Call* c) { return (Rows){w->row_panel, NULL, 1, c->m}; }
static Rows transposed_panel(const Workspace* w, const Call* c) {
  return (Rows){w->row_panel, NULL, c->n, 1};
}
static Rows message(const Workspace* w, const Call* c) { return (Rows){w->message, NULL, c->n, 1}; }

static inline double* element(Rows rows, int i, int j) {
  return rows.first + (rows.index ? rows.index[i] : i) * rows.row_step + j * rows.column_step;
}

// Row by row, `to` takes the values of `from`, and passes its own on to `displaced`, if there is one.
static inline void move_rows(const Call* c, Rows to, Rows from, const Rows* displaced) {
  for (int strip = 0; strip < c->n; strip += kStrip) {
    const int width = c->n - strip < kStrip ? c->n - strip : kStrip;
    for (int i = 0; i < c->m; ++i) {
      double* target = element(to, i, strip);
      const double* source = element(from, i, strip);
      double* spill = displaced ? element(*displaced, i, strip) : NULL;
      for (int j = 0; j < width; ++j) {
        const double value = source[j * from.column_step];
        if (displaced) spill[j * displaced->column_step] = target[j * to.column_step];
        target[j * to.column_step] = value;
      }
    }
  }
}

static void copy_rows(const Call* c, Rows to, Rows from) { move_rows(c, to, from, NULL); }
static void swap_rows(const Call* c, Rows one, Rows other) { move_rows(c, one, other, &other); }
static void replace_rows(const Call* c, Rows to, Rows from, Rows displaced) {
  move_rows(c, to, from, &displaced);
}

static void swap_within(const Workspace* w, const Call* c) {
  (void)w;
  swap_rows(c, top_rows(c), pivot_rows(c));
}

static void gather(const Workspace* w, const Call* c) { copy_rows(c, panel(w, c), pivot_rows(c)); }
static void gather_t(const Workspace* w, const Call* c) {
  copy_rows(c, transposed_panel(w, c), pivot_rows(c));
}
static void pack(const Workspace* w, const Call* c) { copy_rows(c, message(w, c), pivot_rows(c)); }
static void unpack(const Workspace* w, const Call* c) { copy_rows(c, panel(w, c), message(w, c)); }
static void unpack_t(const Workspace* w, const Call* c) {
  copy_rows(c, transposed_panel(w, c), message(w, c));
}
static void replace(const Workspace* w, const Call* c) {
  replace_rows(c, panel(w, c), message(w, c), pivot_rows(c));
}
static void replace_t(const Workspace* w, const Call* c) {
  replace_rows(c, transposed_panel(w, c), message(w, c), pivot_rows(c));
}
static void scatter(const Workspace* w, const Call* c) { copy_rows(c, pivot_rows(c), panel(w, c)); }
static void scatter_t(const Workspace* w, const Call* c) {
  copy_rows(c, pivot_rows(c), transposed_panel(w, c));
}
static void swap_out(const Workspace* w, const Call* c) { swap_rows(c, pivot_rows(c), panel(w, c)); }
static void swap_out_t(const Workspace* w, const Call* c) {
  swap_rows(c, pivot_rows(c), transposed_panel(w, c));
}

static void swap_columns(const Workspace* w, const Call* c) {
  for (int j = 0; j < c->n; ++j) {
    double* one = w->column_panel + (size_t)j * c->m;
    double* other = w->column_panel + (size_t)(c->pivots[j] % c->n) * c->m;
    for (int i = 0; i < c->m; ++i) {
      const double value = one[i];
      one[i] = other[i];
      other[i] = value;
    }
  }
}

static void copy_columns(const Workspace* w, const Call* c) {
  for (size_t j = 0; j < (size_t)c->n; ++j)
    memcpy(w->column_panel + j * c->m, c->block + j * c->height, c->m * sizeof(double));
}

// From a transposed panel back into the top rows, two columns at a time.
static void transpose(const Workspace* w, const Call* c) {
  const size_t m = c->m, n = c->n;
  for (size_t j = 0; j < n; j += 2) {
    const size_t next = j + 1 < n ? j + 1 : j;
    for (size_t i = 0; i < m; ++i) {
      c->block[i + j * c->height] = w->row_panel[j + i * n];
      c->block[i + next * c->height] = w->row_panel[next + i * n];
    }
  }
}

const Family kCopyFamilies[] = {
    {"HPL_dlaswp00N", kRows, 3, false, swap_within},       {"HPL_dlaswp01N", kRows, 1, false, gather},
    {"HPL_dlaswp01T", kRows, 1, false, gather_t},          {"HPL_dlaswp02N", kRows, 1, false, pack},
    {"HPL_dlaswp03N", kRows, 0.5, false, unpack},          {"HPL_dlaswp03T", kRows, 0.5, false, unpack_t},
    {"HPL_dlaswp04N", kRows, 1, false, replace},           {"HPL_dlaswp04T", kRows, 1, false, replace_t},
    {"HPL_dlaswp05N", kRows, 1, false, scatter},           {"HPL_dlaswp05T", kRows, 1, false, scatter_t},
    {"HPL_dlaswp06N", kRows, 1, false, swap_out},          {"HPL_dlaswp06T", kRows, 1, false, swap_out_t},
    {"HPL_dlaswp10N", kColumns, 0.5, false, swap_columns}, {"HPL_dlacpy", kColumns, 0.5, false, copy_columns},
    {"HPL_dlatcpy", kRows, 0.5, false, transpose},         {"HPL_dlocswpN", kOneRow, 0.1, true, swap_out},
    {"HPL_dlocswpT", kOneRow, 0.1, true, swap_out_t},      {0},
};
