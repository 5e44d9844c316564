// What a program's file tells about whether the shim can emulate it.
#pragma once

#include <string>
#include <string_view>

namespace emu {

// Whether the file itself asks for MPICH. If not, it may be a wrapper, or get MPICH through a library.
// Throws InputError for a program that would run without the shim, or with another MPI.
bool inspect_program(const std::string& path);

bool is_mpich_library(std::string_view soname);
bool is_open_mpi_library(std::string_view soname);

[[noreturn]] void refuse_open_mpi(const std::string& path);

}  // namespace emu
