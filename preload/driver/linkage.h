// What the program's links with MPI call for before the ranks start.
#pragma once

namespace emu::shim {

// Throws InputError if the process has an MPI that we cannot replace. The launcher has not seen what a
// wrapper starts.
void refuse_unfit_program();

// If the loader has found a real MPI library, starts the program again with ours preloaded. Throws
// InputError.
void restart_with_own_libraries(char** arguments);

void warn_of_unsupported_imports();

}  // namespace emu::shim
