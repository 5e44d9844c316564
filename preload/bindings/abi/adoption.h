// Learning the program's ABI. Each of our libraries announces its own when it is loaded, and again in every
// function that may be a program's first. So a program may open several, and then use one.
#pragma once

#include <span>

#include "preload/bindings/mpi/abi.h"

namespace emu::shim {

// Called in the emulator, before any rank has initialized MPI.
inline void (*on_new_abi)() = nullptr;

[[gnu::cold]] void adopt_announced_abi();

inline void follow_announced_abi() {
  if (emu_announced_abi != detail::program_abi) [[unlikely]]
    adopt_announced_abi();
}

// The names, as in C, of the functions that only stop the run.
std::span<const char* const> unsupported_functions();

}  // namespace emu::shim
