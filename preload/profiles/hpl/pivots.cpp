// Pivots decide how many rows each rank sends in a swap, so they cannot be left to garbage.
//
// The rows of a random matrix are interchangeable, so each pivot is equally likely to be any remaining row.
// We draw it from the seed and the column alone. Its owner enters HPL's search with the largest value.
//
// From a panel's pivots every rank then derives the same plan of the swap, at a cost quadratic in the panel's
// width. We do that once, and give each rank the counts that size its messages. The lists of rows are
// left unwritten, since only skipped routines read them. Samples of those routines need the lists, so under
// `--kernels sample` only the costly first stage is shared, and every rank does the rest.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "launcher/settings.h"
#include "libemu/base/random.h"
#include "preload/bindings/blas/modelled_kernel.h"
#include "preload/bindings/blas/sampled_call.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/profiles/hpl/parts.h"

namespace emu::shim::hpl {
namespace {

void (*original_pipid)(const Panel*, int*, int*);
void (*original_plindx0)(const Panel*, int, int*, int*, int*, int*);
void (*original_plindx10)(const Panel*, int, const int*, int*, int*, int*);

constinit ModelledKernel idamax_cost("idamax"), pipid_cost("HPL_pipid"), plindx0_cost("HPL_plindx0"),
    plindx1_cost("HPL_plindx1"), plindx10_cost("HPL_plindx10");

bool is_sampled() { return settings().kernels == KernelMode::Sample; }

void (*original_dlocmax)(const Panel*, int, int, int, Candidate*);

void dlocmax(const Panel* panel, int rows, int skipped_rows, int column, Candidate* best) {
  const EmulatorScope scope;
  if (job().backlog) return idamax_cost.charge({1, rows});  // the search is not run
  const Grid& grid = *panel->grid;
  const BlockCyclic layout{panel->shape().block, grid.rows};
  const int pivot = draw_pivot(panel->shape().first_row + column, panel->matrix->order);
  if (layout.owner(pivot) == grid.my_row) {
    const int index = layout.count_below(pivot, grid.my_row) - panel->shape().first_local_row - skipped_rows;
    expect_layout(index >= 0 && index < rows, "the arguments of HPL_dlocmax");
    *best = {1, static_cast<double>(index), static_cast<double>(pivot), static_cast<double>(grid.my_row)};
  } else {
    *best = {0, 0, 0, static_cast<double>(grid.rows)};
  }
  if (!is_sampled()) return idamax_cost.charge({1, rows});
  sample_pivot_search(*panel, rows, [&](const Panel* stand_in) {
    Candidate ignored{};
    original_dlocmax(stand_in, rows, skipped_rows, column, &ignored);
  });
}

struct SwapPlan {
  struct Key {
    int order, block, grid_rows, first_row;
    bool operator==(const Key&) const = default;
  };

  Key key{};
  std::vector<double> pivots;
  int moves_length = 0;
  std::vector<int> moves;
  std::vector<int> rows_sent;  // by grid row, in a binary exchange
  // For a long swap: where each rank's share of U starts, the order of the ranks, and its inverse.
  std::vector<int> offsets, order, positions;
};

// Pairs of where a row is and where the swaps leave it, for the panel's own rows first. HPL's routine for
// this takes quadratic time. Returns the length of the list.
int list_moves(std::span<const double> pivots, int first_row, std::vector<int>& moves) {
  std::unordered_map<int, int> places;  // in the list, by destination
  int length = 0;
  const auto source_of = [&](int row) -> int& {
    const auto [entry, is_new] = places.try_emplace(row, length);
    if (is_new) std::fill_n(&moves[std::exchange(length, length + 2)], 2, row);
    return moves[entry->second];
  };
  places.reserve(2 * pivots.size());
  for (int i = 0; i < std::ssize(pivots); ++i) source_of(first_row + i);
  for (int i = 0; i < std::ssize(pivots); ++i)
    std::swap(source_of(first_row + i), source_of(static_cast<int>(pivots[i])));
  return length;
}

void make_plan(const Panel& panel, SwapPlan& plan) {
  const int width = panel.shape().width, grid_rows = panel.grid->rows;
  plan.pivots.resize(width);
  for (int i = 0; i < width; ++i)
    plan.pivots[i] = draw_pivot(panel.shape().first_row + i, panel.matrix->order);

  Panel drawn = panel;
  drawn.pivots = plan.pivots.data();
  std::vector<int>& moves = plan.moves;
  moves.resize(4 * width);
  if (is_sampled()) return original_pipid(&drawn, &plan.moves_length, moves.data());

  plan.moves_length = list_moves(plan.pivots, panel.shape().first_row, moves);
  std::vector<int> sources(2 * width), destinations(2 * width);
  plan.rows_sent.resize(grid_rows);
  plan.offsets.resize(grid_rows + 1);
  plan.order.resize(grid_rows);
  plan.positions.resize(grid_rows);
  original_plindx0(&drawn, plan.moves_length, moves.data(), sources.data(), destinations.data(),
                   plan.rows_sent.data());
  original_plindx10(&drawn, plan.moves_length, moves.data(), plan.offsets.data(), plan.order.data(),
                    plan.positions.data());
}

// Ranks are seldom many steps apart. One that is has its plan made again.
const SwapPlan& plan_for(const Panel& panel) {
  static auto& recent = *new std::array<SwapPlan, 64>;
  SwapPlan& plan = recent[panel.shape().first_row / panel.shape().block % recent.size()];
  const SwapPlan::Key key{panel.matrix->order, panel.shape().block, panel.grid->rows,
                          panel.shape().first_row};
  if (plan.key != key) {
    plan.key = key;
    make_plan(panel, plan);
  }
  return plan;
}

void copy_long_swap(const SwapPlan& plan, int* offsets, int* order, int* positions) {
  std::copy(plan.offsets.begin(), plan.offsets.end(), offsets);
  std::copy(plan.order.begin(), plan.order.end(), order);
  std::copy(plan.positions.begin(), plan.positions.end(), positions);
}

void pipid(const Panel* panel, int* moves_length, int* moves) {
  const EmulatorScope scope;
  const SwapPlan& plan = plan_for(*panel);
  *moves_length = plan.moves_length;
  if (!is_sampled()) return pipid_cost.charge({1, panel->shape().width});
  std::copy_n(plan.moves.begin(), plan.moves_length, moves);
  SampledCall call(samples_of("HPL_pipid"), {1, panel->shape().width});
  if (call.wants_sample()) call.rehearse([&] { original_pipid(panel, moves_length, moves); });
  call.skip();
}

void plindx0(const Panel* panel, int /*moves_length*/, int* /*moves*/, int* /*sources*/,
             int* /*destinations*/, int* rows_sent) {
  const EmulatorScope scope;
  const SwapPlan& plan = plan_for(*panel);
  std::copy(plan.rows_sent.begin(), plan.rows_sent.end(), rows_sent);
  plindx0_cost.charge({1, panel->shape().width});
}

void plindx1(const Panel* panel, int /*moves_length*/, const int* /*moves*/, int* rows_copied,
             int* /*sources*/, int* /*destinations*/, int* offsets, int* order, int* positions) {
  const EmulatorScope scope;
  const SwapPlan& plan = plan_for(*panel);
  copy_long_swap(plan, offsets, order, positions);
  *rows_copied =
      panel->grid->my_row == panel->shape().owner_row ? plan.rows_sent[panel->shape().owner_row] : 0;
  plindx1_cost.charge({1, panel->shape().width});
}

void plindx10(const Panel* panel, int /*moves_length*/, const int* /*moves*/, int* offsets, int* order,
              int* positions) {
  const EmulatorScope scope;
  copy_long_swap(plan_for(*panel), offsets, order, positions);
  plindx10_cost.charge({1, panel->shape().width});
}

}  // namespace

int draw_pivot(int column, int order) {
  return column + static_cast<int>(Random(settings().seed, column).below(order - column));
}

void check_pivots(const Panel& panel) {
  if (std::ranges::equal(std::span(panel.pivots, panel.shape().width), plan_for(panel).pivots)) return;
  fail(kStatusFailure,
       "a rank of HPL found other pivots than the profile hpl drew.\n"
       "If this HPL is unmodified, that is a bug in emurun; --profile none avoids it.");
}

void patch_pivots(const Binary& binary) {
  const Binary::Callers searchers = {"HPL_pdpancrN", "HPL_pdpancrT", "HPL_pdpanllN",
                                     "HPL_pdpanllT", "HPL_pdpanrlN", "HPL_pdpanrlT"};
  original_pipid = binary.wrap(
      "HPL_pipid", {"HPL_pdlaswp00N", "HPL_pdlaswp00T", "HPL_pdlaswp01N", "HPL_pdlaswp01T"}, pipid);
  if (is_sampled()) {
    original_dlocmax = binary.wrap("HPL_dlocmax", searchers, dlocmax);
    return;
  }
  binary.replace("HPL_dlocmax", searchers, dlocmax);
  original_plindx0 = binary.wrap("HPL_plindx0", {"HPL_pdlaswp00N", "HPL_pdlaswp00T"}, plindx0);
  original_plindx10 = binary.wrap("HPL_plindx10", {"HPL_pdlaswp01N", "HPL_pdlaswp01T"}, plindx10);
  binary.replace("HPL_plindx1", {"HPL_pdlaswp01N", "HPL_pdlaswp01T"}, plindx1);
}

}  // namespace emu::shim::hpl
