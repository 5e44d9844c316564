// What a program's file tells about whether the shim can emulate it.
#pragma once

#include <string>

namespace emu {

// The ABI that the file itself asks for, by a name from mpi_libraries.h. If that is empty, it may be a
// wrapper, or get MPI through a library. Throws InputError for a program that would run without the shim, or
// with a real MPI.
std::string inspect_program(const std::string& path);

}  // namespace emu
