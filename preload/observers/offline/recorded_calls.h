// The recorder defines MPI_Send, but Fortran's bindings and profiling tools call PMPI_Send. Under emurun
// those calls are led to the recorder too, so that it sees a program in any language.
#pragma once

namespace emu::shim {

// Before the ranks get their variables. It covers the libraries that are opened later.
void lead_calls_to_recorder();

}  // namespace emu::shim
