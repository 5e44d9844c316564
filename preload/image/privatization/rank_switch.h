// Makes a rank the current one: its variables, and all that the switch hooks hold, are put in place.
#pragma once

#include "preload/core/per_rank.h"
#include "preload/core/ranks.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {

inline void switch_to_rank(int rank) {
  if (rank == detail::current_rank) return;
  if (detail::current_rank >= 0) run_leave_hooks(detail::current_rank);
  detail::current_rank = rank;
  rank_stacks().ensure_guard(rank);
  switch_variables_to(rank);
  run_enter_hooks(rank);
}

}  // namespace emu::shim
