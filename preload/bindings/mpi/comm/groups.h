// Handles of groups.
#pragma once

#include "libemu/mpi/group.h"
#include "preload/bindings/mpi/abi.h"

namespace emu::shim {

std::shared_ptr<const mpi::Group> group_of(MPI_Group handle);

// MPI_GROUP_EMPTY if it has no member.
MPI_Group to_handle(std::shared_ptr<const mpi::Group> group);

// MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(const mpi::Group& first, const mpi::Group& second);

}  // namespace emu::shim
