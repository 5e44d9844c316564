#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "preload/bindings/mpi/abi.h"

namespace emu::shim {

// MPICH's Fortran library stores addresses of its own in these, which differ between copies of it.
inline std::array<std::span<std::byte>, 2> abi_variables_set_by_ranks() {
  return {std::as_writable_bytes(std::span(&MPI_F_STATUS_IGNORE, 1)),
          std::as_writable_bytes(std::span(&MPI_F_STATUSES_IGNORE, 1))};
}

}  // namespace emu::shim
