// What a rank attaches to a communicator, datatype, window or file: attributes, a name, an error handler.
//
// It is kept by handle, apart from the objects, most of which never get any.
#pragma once

namespace emu::shim {

void inherit_error_handler(int parent, int child);

// For a duplicate. Runs the copy callbacks; if one fails, deletes what was copied and raises its error.
void copy_attributes(int original, int duplicate);

// Call before freeing a handle. Runs the delete callbacks, and raises the error of one that fails. It costs
// next to nothing if no object of that kind has ever been annotated.
void forget_annotations(int handle);

}  // namespace emu::shim
