// What a rank attaches to a communicator, datatype, window or file: attributes, a name, an error handler.
//
// It is kept by handle, apart from the objects, most of which never get any.
#pragma once

#include "preload/bindings/mpi/handles.h"

namespace emu::shim {

// Raises an error unless the handle names a live communicator, datatype, window or session, or looks like a
// file's.
void check_object(HandleKind kind, Handle handle);

// Call before freeing a handle. Runs the delete callbacks, and raises the error of one that fails. It costs
// next to nothing if no object of that kind has ever been annotated.
void forget_annotations(Handle handle);

}  // namespace emu::shim
