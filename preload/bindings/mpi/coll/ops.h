// Handles of reduction operations.
#pragma once

#include <memory>

#include "libemu/mpi/datatype/op.h"
#include "preload/bindings/mpi/callbacks.h"

namespace emu::shim {

void Op_create(const Reducer& reducer, int commutes, OpHandle* handle);
Reducer& reducer_of(OpHandle handle);

// The program may free an operation while a call that uses it is pending, hence the shared ownership.
std::shared_ptr<const mpi::Op> op_of(OpHandle handle);

// The same, checked for a reduction over that type. Its arithmetic counts as the running rank's computation.
std::shared_ptr<const mpi::Op> reduction_of(OpHandle handle, TypeHandle type);

}  // namespace emu::shim
