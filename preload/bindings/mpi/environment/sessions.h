// Sessions, through which a rank uses MPI without MPI_Init, or beside it.
#pragma once

#include <string_view>

#include "libemu/mpi/group.h"
#include "preload/bindings/mpi/constants.h"

namespace emu::shim {

// Raises an error unless the running rank has that session open.
SessionHandle checked_session(SessionHandle handle);

bool has_open_session();

// Null if there is none of that name.
mpi::SharedGroup find_process_set(std::string_view name);

}  // namespace emu::shim
