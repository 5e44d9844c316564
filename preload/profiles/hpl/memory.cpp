// Folds HPL's memory, by the function that allocates it. Only what steers messages stays private:
//
//     the matrix, and the workspaces of swaps and of the solve     nothing
//     a panel                  [ L2 | L1 | pivots, status | U ]    for samples, the pivots and the status
//     the pivot search         [ header | 2 rows | header | 2 rows ]    the headers, which name the best row
//
// HPL rounds these pointers up to its own alignment. Unless ours implies that one, a window is widened to
// cover wherever its contents may land.
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "launcher/settings.h"
#include "libemu/base/error.h"
#include "libemu/base/pages.h"
#include "libemu/memory/address_spaces.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/libc/memory/allocation.h"
#include "preload/profiles/hpl/parts.h"

namespace emu::shim::hpl {
namespace {

constexpr std::size_t kFoldingAlignment = 64;
constexpr std::size_t kHeaderBytes = 4 * sizeof(double);

enum class Allocator { Garbage, Panel, PivotSearch };

struct Site {
  const std::byte* begin;
  const std::byte* end;
  Allocator allocator;
};

// What a wrapper knows about the allocation that the wrapped function is about to make.
struct Expected {
  std::size_t width = 0;      // of the panel
  std::size_t alignment = 0;  // in bytes; HPL allocates this much extra
  std::size_t upper_bytes = 0;
  bool workspace_next = false;        // HPL_pdpanel_init allocates its workspace, then its indices
  std::span<std::byte> pivot_search;  // once it has been allocated

  std::size_t slack() const { return kFoldingAlignment % alignment == 0 ? 0 : alignment; }
};

struct State {
  std::vector<Site> sites;
  std::vector<Expected> expected;  // by rank
};
State* state;

void (*original_pdpanel_init)(GridPointer, const Algorithm*, int, int, int, const Matrix*, int, int, int,
                              Panel*);
void (*original_pdfact)(Panel*);

Folding& folding() { return address_spaces().folding(); }

Expected& expected() {
  if (state->expected.empty()) state->expected.resize(settings().ranks);
  return state->expected[current_rank()];
}

// Only the rehearsals of routines read them. Otherwise each rank draws them.
bool keeps_pivots() { return settings().kernels == KernelMode::Sample; }

void* allocate_panel(std::size_t size, const Expected& panel) {
  const std::size_t private_bytes = (panel.width + 1) * sizeof(double);
  expect_layout(size >= private_bytes + panel.upper_bytes + panel.alignment, "the size of a panel");
  if (!keeps_pivots()) return folding().allocate_shared(current_rank(), size);
  const std::size_t upper = size - panel.alignment - panel.upper_bytes;
  const ByteRange window[] = {{upper - private_bytes, upper + panel.slack()}};
  return folding().allocate_partial(current_rank(), size, window);
}

// These are private, but hardly touched (see pivots.cpp). On the heap they would soon come to lie on used
// pages.
void* allocate_indices(std::size_t size) {
  const ByteRange window[] = {{0, size}};
  return folding().allocate_partial(current_rank(), size, window);
}

void* allocate_pivot_search(std::size_t size, const Expected& panel) {
  const std::size_t half = kHeaderBytes + 2 * panel.width * sizeof(double);
  expect_layout(size == 2 * half + panel.alignment, "the workspace of HPL_pdfact");
  const std::size_t header = kHeaderBytes + panel.slack();
  const ByteRange headers[] = {{0, header}, {half, half + header}};
  const ByteRange merged[] = {{0, half + header}};
  return header < half ? folding().allocate_partial(current_rank(), size, headers)
                       : folding().allocate_partial(current_rank(), size, merged);
}

void* allocate(std::size_t size, const void* call_site) {
  const auto site = std::find_if(state->sites.begin(), state->sites.end(), [&](const Site& candidate) {
    return call_site > candidate.begin && call_site <= candidate.end;
  });
  if (site == state->sites.end()) return nullptr;
  if (site->allocator == Allocator::Garbage) return folding().allocate_shared(current_rank(), size);
  Expected& panel = expected();
  if (site->allocator == Allocator::PivotSearch) {
    panel.pivot_search = {static_cast<std::byte*>(allocate_pivot_search(size, panel)), size};
    return panel.pivot_search.data();
  }
  if (!panel.workspace_next) return allocate_indices(size);
  panel.workspace_next = false;
  return allocate_panel(size, panel);
}

std::size_t upper_bytes(const Grid& grid, int block, int first_column, int columns, int width) {
  if (grid.rows == 1) return 0;
  const BlockCyclic layout{block, grid.columns};
  int local = layout.count_below(first_column + columns, grid.my_column) -
              layout.count_below(first_column, grid.my_column);
  if (layout.owner(first_column) == grid.my_column) local -= width;
  return sizeof(double) * width * std::max(local, 0);
}

bool is_private(const double* begin, const double* end) {
  const std::size_t size = (end - begin) * sizeof(double);
  const Piece piece = address_spaces().resolve(current_rank(), begin, size, Access::Read);
  return piece.data && piece.size == size;
}

void pdpanel_init(GridPointer grid, const Algorithm* algorithm, int rows, int columns, int width,
                  const Matrix* matrix, int first_row, int first_column, int tag, Panel* panel) {
  {
    const EmulatorScope scope;
    expect_layout(matrix->order == first_row + rows && matrix->block > 0 && matrix->block >= width,
                  "HPL_T_pmat");
    expect_layout(folding().owns(matrix->elements), "how it allocates the matrix");
    expected() = {static_cast<std::size_t>(width), algorithm->alignment * sizeof(double),
                  upper_bytes(*grid, matrix->block, first_column, columns, width), true};
    reached_column(first_column);
    count_step(*grid, first_column, width);
  }
  original_pdpanel_init(grid, algorithm, rows, columns, width, matrix, first_row, first_column, tag, panel);
  const EmulatorScope scope;
  expect_layout(panel->grid == grid && panel->algorithm == algorithm && panel->matrix == matrix &&
                    panel->shape().block == matrix->block && panel->shape().width == width &&
                    panel->shape().rows == rows && panel->shape().columns == columns &&
                    panel->shape().first_row == first_row && panel->shape().tag == tag,
                "HPL_T_panel");
  expect_layout(folding().owns(panel->pivots) && panel->status == panel->pivots + width &&
                    (!keeps_pivots() || is_private(panel->pivots, panel->status + 1)),
                "the layout of a panel");
  static double not_singular = 0;
  if (!keeps_pivots()) panel->status = &not_singular;
}

void discard_whole_pages(std::span<std::byte> memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::uintptr_t begin = (address + kPageBytes - 1) / kPageBytes * kPageBytes;
  const std::uintptr_t end = (address + memory.size()) / kPageBytes * kPageBytes;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
}

void pdfact(Panel* panel) {
  if (panel->grid->my_column != panel->shape().owner_column || panel->shape().width <= 0)
    return original_pdfact(panel);

  // The right-looking variants read along L1's diagonal. In the panel's own addresses that would cost each
  // rank a page fault per column, and page tables. The matrix's addresses are common to all ranks.
  double* const triangle = panel->triangle;
  double* const pivots = panel->pivots;
  std::vector<double> found;
  {
    const EmulatorScope scope;
    const auto width = static_cast<std::size_t>(panel->shape().width);
    found.resize(width);
    panel->pivots = found.data();
    expected() = {width, panel->algorithm->alignment * sizeof(double)};
    try {
      panel->triangle =
          static_cast<double*>(folding().allocate_shared(current_rank(), width * width * sizeof(double)));
    } catch (const ResourceError& error) {
      fail(kStatusFailure, error.what());
    }
  }
  factorise(panel, original_pdfact);
  const EmulatorScope scope;
  folding().release(current_rank(), panel->triangle);
  panel->triangle = triangle;
  check_pivots(*panel);
  panel->pivots = pivots;
  if (keeps_pivots()) std::ranges::copy(found, pivots);
  // Grid columns take turns at this, so pages kept for the next turn would add up over all ranks.
  discard_whole_pages(expected().pivot_search);
}

}  // namespace

void patch_memory(const Binary& binary) {
  state = new State;
  const auto fold = [&](std::string_view function, Allocator allocator) {
    for (const Function& piece : binary.pieces(function))
      state->sites.push_back({piece.code, piece.code + piece.size, allocator});
  };
  for (const char* function : {"HPL_pdtest", "HPL_pdlaswp00N", "HPL_pdlaswp00T", "HPL_pdtrsv"})
    fold(function, Allocator::Garbage);
  fold("HPL_pdpanel_init", Allocator::Panel);
  fold("HPL_pdfact", Allocator::PivotSearch);
  set_allocation_hook(allocate);

  original_pdpanel_init =
      binary.wrap("HPL_pdpanel_init", {"HPL_pdpanel_new", "HPL_pdgesv0", "HPL_pdgesvK2"}, pdpanel_init);
  original_pdfact = binary.wrap("HPL_pdfact", {"HPL_pdgesv0", "HPL_pdgesvK2"}, pdfact);
}

}  // namespace emu::shim::hpl
