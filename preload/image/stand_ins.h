// Keeps the real MPI libraries out of the process. Ours are first in LD_LIBRARY_PATH, but a program may name
// another folder: in its DT_RPATH, or when it calls dlopen().
#pragma once

#include <string>

#include "preload/image/loaded_objects.h"

namespace emu::shim {

void use_stand_ins_from(std::string folder);

// The path of our file for a library that is loaded in its stead; empty for any other object.
std::string missed_stand_in(const LoadedObject& object);

// Call it before each dlopen() of the program's, and open what it returns.
std::string path_to_open(const char* path);

// Call it with the result of each. Stops the run if a real MPI library has come in all the same.
void refuse_real_mpi(void* library);

}  // namespace emu::shim
