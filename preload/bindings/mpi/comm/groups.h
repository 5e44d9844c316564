// Handles of groups.
#pragma once

#include "libemu/mpi/group.h"
#include "preload/bindings/mpi/constants.h"

namespace emu::shim {

std::shared_ptr<const mpi::Group> group_of(GroupHandle handle);

// MPI_GROUP_EMPTY if it has no member. `session` is the one that it derives from, or 0.
GroupHandle to_handle(std::shared_ptr<const mpi::Group> group, SessionHandle session = 0);

SessionHandle session_behind(GroupHandle handle);

// MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(const mpi::Group& first, const mpi::Group& second);

}  // namespace emu::shim
