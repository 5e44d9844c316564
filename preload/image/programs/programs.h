// The executables of a job. The kernel has started the first, and the others are loaded as if they were
// libraries. A rank runs the constructors of its own program alone, and sees that one's symbols.
#pragma once

#include <string>

#include "preload/image/loaded_objects.h"

namespace emu::shim {

class Program;

// Null if the file is the first program, which needs nothing of all this. Loads it unless it is there
// already. `library_path` is the LD_LIBRARY_PATH that it would be started with. Throws InputError.
Program* load_program(const std::string& file, const std::string& library_path);

const LoadedObject& executable_of(const Program& program);

// Finds what entering it would, without doing so. Both are for a rank that has run nothing yet, and throw
// InputError.
void check_program(Program& program);
// The running rank is of that program from now on. Returns its main().
void* enter_program(Program& program);

// If the running rank's executable holds a library's variable there: where the first program has that
// variable. Any other address comes back unchanged. Both are those of originals.
const void* variable_behind(const void* address);

// For each thread that a rank starts, before any code of the program runs on it.
void prepare_thread_for_program();

}  // namespace emu::shim
