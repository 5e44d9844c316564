// What the driver needs of MPICH's ABI.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "preload/bindings/mpi/abi.h"

namespace emu::shim {

const Abi& mpich_abi();

// MPICH's Fortran library stores addresses of its own in these, which differ between copies of it.
std::array<std::span<std::byte>, 2> abi_variables_set_by_ranks();

// The names, as in C, of the functions that only stop the run.
std::span<const char* const> unsupported_functions();

}  // namespace emu::shim
