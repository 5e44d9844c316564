// Looks a function up in the table.
#pragma once

#include <string_view>

#include "libemu/mpi/call.h"

namespace emu::shim {

// For a symbol of C or of Fortran, with or without the P of profiling. Null if it is not MPI's; an MPI
// function that the table lacks gets a descriptor with no name and no traits.
const mpi::Call* call_behind(std::string_view symbol);

}  // namespace emu::shim
