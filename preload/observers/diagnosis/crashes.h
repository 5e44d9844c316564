#pragma once

namespace emu::shim {

// From now on a fault or an abort() ends the run with a report of the rank that made it.
void catch_crashes();

// For a rank that is exiting with a failure. Fortran's library ends so after an error, which is a crash too.
// Returns whether it was one.
bool report_if_fortran_error();

}  // namespace emu::shim
