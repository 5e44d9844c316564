// The parts of the profile, one to a file. Each patch_ function throws InputError with a cause.
#pragma once

#include "preload/profiles/hpl/binary.h"
#include "preload/profiles/hpl/structs.h"

namespace emu::shim::hpl {

void patch_broadcast(const Binary& binary);
void patch_driver(const Binary& binary);
void patch_memory(const Binary& binary);
void patch_pivots(const Binary& binary);
void patch_skipped(const Binary& binary);

// Tells the progress line that the running rank has reached this column of the current test.
void reached_column(int column);

// Ends the run unless HPL's data is as we assume it.
void expect_layout(bool holds, const char* what);

}  // namespace emu::shim::hpl
