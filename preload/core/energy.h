// The energy of a run, on a platform with power figures. On any other, these do nothing.
#pragma once

#include "launcher/summary.h"
#include "libemu/base/quantities.h"

namespace emu::shim {

void start_metering();

// For a benchmark whose flops are known: the first of its ranks begins, and the last has ended.
void solve_began(Seconds time);
void solve_ended(Seconds time, double flops);

// Fills in the results and says the energy, or why there is none.
void count_energy(Results& results);

}  // namespace emu::shim
