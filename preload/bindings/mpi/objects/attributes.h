// Attributes and their keys. callbacks.h explains `form`.
#pragma once

#include "preload/bindings/mpi/callbacks.h"

namespace emu::shim {

void get_attribute(HandleKind kind, Handle object, Handle key, void* result, int* found,
                   int form = kPointerForm);
void set_attribute(HandleKind kind, Handle object, Handle key, void* value, int form = kPointerForm);

struct KeyCallbacks {
  AttributeCopier on_copy;
  AttributeDeleter on_delete;
};
KeyCallbacks& callbacks_of_key(Handle key);

// For a duplicate. Runs the copy callbacks; if one fails, deletes what was copied and raises its error.
void copy_attributes(Handle original, Handle duplicate);

// Those of MPI_COMM_SELF first, as the standard wants, then of MPI_COMM_WORLD and the predefined datatypes.
void delete_attributes_at_finalize();

}  // namespace emu::shim
