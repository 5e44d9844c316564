// Handles of reduction operations.
#pragma once

#include <memory>

#include "libemu/mpi/datatype/op.h"
#include "preload/bindings/mpi/abi.h"

namespace emu::shim {

// The program may free an operation while a call that uses it is pending, hence the shared ownership.
std::shared_ptr<const mpi::Op> op_of(MPI_Op handle);

// The same, checked for a reduction over that type. Its arithmetic counts as the running rank's computation.
std::shared_ptr<const mpi::Op> reduction_of(MPI_Op handle, MPI_Datatype type);

}  // namespace emu::shim
