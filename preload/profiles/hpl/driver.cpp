// Follows HPL's driver from test to test: turns the residual check off, and tracks progress.
#include <algorithm>
#include <bit>

#include "launcher/settings.h"
#include "libemu/base/format.h"
#include "preload/core/energy.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/profiles/hpl/parts.h"

namespace emu::shim::hpl {
namespace {

// It is passed in a register, whatever its size.
using AnyHandle = std::intptr_t;

// HPL checks a solution only if the threshold is positive.
constexpr double kUnchecked = -1;

// One of the input file's lists, as HPL_pdinfo returns it.
struct List {
  const int* count;
  const int* values;
};

// The arguments of HPL_pdinfo after the sixth. A large struct is passed on the stack just as they are.
struct LaterArguments {
  const int* grids;
  const int* grid_rows;
  const int* grid_columns;
  List variants[6];  // every combination of these is run
  void* options[6];
};

void (*original_pdinfo)(Test*, int*, int*, int*, int*, void*, LaterArguments);
double (*original_pdlamch)(AnyHandle, int);
// The last argument exists only in HPC Challenge's HPL. Elsewhere it is a register that nobody reads.
void (*original_pdtest)(Test*, GridPointer, const Algorithm*, int, int, void*);
void (*original_pdgesv)(GridPointer, const Algorithm*, void*);

// Rank 0 reads the input, and takes part in every test.
bool on_first_rank() { return current_rank() == 0; }
Test* test_being_read = nullptr;
int order_of_test = 0;

struct Progress {
  double all_tests = 0;
  double finished_tests = 0;
  double per_column = 0;
} progress;

// The host's work follows the number of messages, which is about the same at each step: every rank exchanges
// rows with its grid column, and one grid column agrees on each pivot.
double work_per_column(int block, int rows, int columns) {
  const double swaps = static_cast<double>(rows) * rows * columns;
  return swaps / block + rows * std::bit_width(static_cast<unsigned>(rows));
}

double work_of_all_tests(List orders, List blocks, const LaterArguments& input) {
  double work = 0;
  for (int grid = 0; grid < *input.grids; ++grid)
    for (int order = 0; order < *orders.count; ++order)
      for (int block = 0; block < *blocks.count; ++block)
        work += orders.values[order] *
                work_per_column(blocks.values[block], input.grid_rows[grid], input.grid_columns[grid]);
  for (const List& variant : input.variants) work *= *variant.count;
  return work;
}

void pdinfo(Test* test, int* order_count, int* orders, int* block_count, int* blocks, void* mapping,
            LaterArguments later) {
  if (on_first_rank()) test_being_read = test;
  original_pdinfo(test, order_count, orders, block_count, blocks, mapping, later);
  expect_layout(test->threshold == kUnchecked && test->epsilon > 0 && test->epsilon < 1e-10, "HPL_T_test");
  if (on_first_rank())
    progress.all_tests = work_of_all_tests({order_count, orders}, {block_count, blocks}, later);
}

// HPL_pdinfo calls this after reading the threshold, and before it broadcasts that and announces a check.
double pdlamch(AnyHandle communicator, int quantity) {
  if (on_first_rank() && test_being_read) {
    test_being_read->threshold = kUnchecked;
    test_being_read = nullptr;
  }
  return original_pdlamch(communicator, quantity);
}

void pdtest(Test* test, GridPointer grid, const Algorithm* algorithm, int order, int block, void* results) {
  {
    const EmulatorScope scope;
    expect_layout(test->threshold == kUnchecked && order >= 0 && block > 0, "the arguments of HPL_pdtest");
    expect_layout(grid->rank == current_rank() && grid->size == std::int64_t{grid->rows} * grid->columns &&
                      grid->size <= settings().ranks && grid->my_row < grid->rows &&
                      grid->my_column < grid->columns,
                  "HPL_T_grid");
    expect_layout(algorithm->alignment > 0 && (algorithm->equilibrate == 0 || algorithm->equilibrate == 1),
                  "HPL_T_palg");
    results_no_longer_real("the profile hpl folds the matrix and skips the arithmetic");
    restart_steps();
    order_of_test = order;
    if (on_first_rank()) progress.per_column = work_per_column(block, grid->rows, grid->columns);
  }
  original_pdtest(test, grid, algorithm, order, block, results);
  if (on_first_rank()) progress.finished_tests += order * progress.per_column;
}

// This is the part that HPL times. A barrier comes before it.
void pdgesv(GridPointer grid, const Algorithm* algorithm, void* matrix) {
  static int begun = 0, ended = 0;
  static Seconds latest = 0;
  const double order = order_of_test;
  {
    const EmulatorScope scope;
    if (begun++ == 0) solve_began(job().clock());
  }
  original_pdgesv(grid, algorithm, matrix);
  const EmulatorScope scope;
  latest = std::max(latest, job().clock());
  if (++ended < grid->size) return;
  begun = ended = 0;
  solve_ended(latest, (2.0 / 3 * order + 1.5) * order * order);
}

}  // namespace

void reached_column(int column) {
  if (on_first_rank() && progress.all_tests > 0)
    report_progress(
        std::min(1.0, (progress.finished_tests + column * progress.per_column) / progress.all_tests));
}

void expect_layout(bool holds, const char* what) {
  if (holds) return;
  const EmulatorScope scope;
  fail(kStatusBadInput,
       format("this HPL differs from versions 2.0 to 2.3 in {}, so the profile hpl does not fit.\n"
              "Use an unmodified HPL, or compute for real with --profile none.",
              what));
}

void patch_driver(const Binary& binary) {
  // The driver's name varies. Were HPL_pdinfo inlined there, pdtest() would notice the threshold.
  original_pdinfo = binary.wrap("HPL_pdinfo", {}, pdinfo);
  original_pdtest = binary.wrap("HPL_pdtest", {}, pdtest);
  original_pdlamch = binary.wrap("HPL_pdlamch", {"HPL_pdinfo"}, pdlamch);
  if (platform().power) original_pdgesv = binary.wrap("HPL_pdgesv", {"HPL_pdtest"}, pdgesv);
}

}  // namespace emu::shim::hpl
