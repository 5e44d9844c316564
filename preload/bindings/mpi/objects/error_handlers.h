// Hands an MPI error to the handler of the object that the call concerned.
#pragma once

#include <string>

#include "preload/bindings/mpi/callbacks.h"

namespace emu::shim {

void create_error_handler(HandleKind serves, const ErrorCallback& callback, ErrhandlerHandle* handle);
ErrorCallback& callback_of_handler(ErrhandlerHandle handle);

void inherit_error_handler(Handle parent, Handle child);
void forget_error_handler(Handle object);

void keep_error(mpi::Error error);

// `object` is a communicator, a window or a file. Returns the error code, if the handler lets the program go
// on.
int handle_kept_error(const mpi::Call& call, Handle object);

// For mpi::on_disagreement.
void report_disagreement(const mpi::Comm& comm, const std::string& message);

}  // namespace emu::shim
