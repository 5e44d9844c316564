// What the program's links with MPI call for before the ranks start.
#pragma once

namespace emu::shim {

// Throws InputError if the process has an MPI that we cannot replace. The launcher has seen neither what a
// wrapper starts nor the libraries behind the program's own.
void refuse_other_mpi();

// If libraries of the user's would intercept MPI calls under the real MPICH, but the shim hides them, starts
// the program again with those ahead of the shim. Throws InputError.
void put_profiling_libraries_first(char** arguments);

void warn_of_unsupported_imports();

}  // namespace emu::shim
