// The parts of the profile, one to a file. Each patch_ function throws InputError with a cause.
#pragma once

#include <functional>

#include "preload/profiles/hpl/binary.h"
#include "preload/profiles/hpl/structs.h"

namespace emu::shim::hpl {

void patch_broadcast(const Binary& binary);
void patch_driver(const Binary& binary);
void patch_long_broadcasts(const Binary& binary);
void patch_memory(const Binary& binary);
void patch_pivots(const Binary& binary);
void patch_search(const Binary& binary);
void patch_skipped(const Binary& binary);

// The global row that is chosen for a column of a matrix of that order.
int draw_pivot(int column, int order);

// Calls HPL's factorisation of a panel, on a rank that has a part in it.
void factorise(Panel* panel, void (*original)(Panel*));

// Ends the run unless the search has found the pivots that were drawn.
void check_pivots(const Panel& panel);

// For `--kernels sample`. The first patches a routine that moves rows. The second charges for a search, which
// it may rehearse on a panel of stand-ins; call it inside an EmulatorScope.
void sample_mover(const Binary& binary, std::string_view name, Binary::Callers callers);
void sample_pivot_search(const Panel& panel, int rows, const std::function<void(const Panel*)>& search);

// Tells the progress line that the running rank has reached this column of the current test.
void reached_column(int column);

// For --stop-after-steps: the running rank starts a test, or sets up a panel. The second may end the run.
void restart_steps();
void count_step(const Grid& grid, int column, int width);

// Ends the run unless HPL's data is as we assume it.
void expect_layout(bool holds, const char* what);

}  // namespace emu::shim::hpl
