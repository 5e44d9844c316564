#include "preload/image/privatization/cold_ranks.h"

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {
namespace {

// Of the part of the run in which MPI is usable.
struct {
  std::int64_t count = 0;
  Seconds first = 0;
  Seconds last = 0;
} turns;

void count_turn(int rank) {
  if (job().process(rank).stage != mpi::Stage::Initialized) return;
  turns.last = job().engine.now();
  if (turns.count++ == 0) turns.first = turns.last;
}

void doubt_cold_ranks() {
  // tests/benchmarks/python_ranks.py measures the first.
  constexpr Seconds kCostOfTurn = 20e-6;
  constexpr double kShareThatMatters = 0.1;
  constexpr std::int64_t kFewestTurns = 50;
  constexpr std::size_t kVariablesOfInterpreter = std::size_t{1} << 20;
  const std::int64_t each = turns.count / rank_count();
  const Seconds span = turns.last - turns.first;
  if (each < kFewestTurns || static_cast<double>(each) * kCostOfTurn <= kShareThatMatters * span) return;
  std::size_t bytes = 0;
  for (const std::span<std::byte> variables : variables_of_rank()) bytes += variables.size();
  if (bytes < kVariablesOfInterpreter) return;
  doubt(format(
      "each rank waits every {:.0f} us, and an interpreter is charged some {:.0f} us after each wait for "
      "caches that other ranks have used, so the time is too long. --compute ignore gives a lower bound.",
      1e6 * span / static_cast<double>(each), 1e6 * kCostOfTurn));
}

}  // namespace

void watch_for_cold_ranks() {
  add_switch_hook({.enter = count_turn});
  at_end_of_run(doubt_cold_ranks);
}

}  // namespace emu::shim
