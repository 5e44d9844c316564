// Counts HPL's steps, one for each panel, for --stop-after-steps.
//
// Ranks may be many steps apart, and their clocks run ahead of each other. So a step counts once every rank
// of the grid has set up its panel, at the latest of their times.
#include <algorithm>
#include <map>
#include <vector>

#include "launcher/settings.h"
#include "preload/core/run.h"
#include "preload/profiles/hpl/parts.h"

namespace emu::shim::hpl {
namespace {

struct Arrivals {
  int ranks = 0;
  Seconds latest = 0;
};

// A barrier opens each test, so the columns of two tests never meet here.
auto& arrivals_by_column = *new std::map<int, Arrivals>;
auto& next_column_by_rank = *new std::vector<int>;

}  // namespace

void restart_steps() {
  if (!settings().stop_after_steps) return;
  next_column_by_rank.resize(settings().ranks);
  next_column_by_rank[current_rank()] = 0;
}

void count_step(const Grid& grid, int column, int width) {
  if (!settings().stop_after_steps) return;
  // HPL sets up one of its first panels twice, and its look-ahead may reach beyond the matrix.
  int& next_column = next_column_by_rank[current_rank()];
  if (column < next_column || width <= 0) return;
  next_column = column + width;

  Arrivals& arrivals = arrivals_by_column[column];
  arrivals.latest = std::max(arrivals.latest, current_actor().clock);
  if (++arrivals.ranks < grid.size) return;
  const Seconds began = arrivals.latest;
  arrivals_by_column.erase(column);
  step_began(began);
}

}  // namespace emu::shim::hpl
