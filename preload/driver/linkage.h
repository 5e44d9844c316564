// What the program's links with MPI call for before the ranks start.
#pragma once

#include "launcher/settings.h"

namespace emu::shim {

// Throws InputError if the process has an MPI that we cannot replace. The launcher has not seen what a
// wrapper starts.
void refuse_unfit_program();

// If the loader has found a real MPI library, starts the program again with ours preloaded. So it does
// to add the recorder of that library. Throws
// InputError.
void restart_with_own_libraries(char** arguments, const Settings& settings);

void warn_of_unsupported_imports();

}  // namespace emu::shim
