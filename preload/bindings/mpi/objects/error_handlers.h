// Hands an MPI error to the handler of the object that the call concerned.
#pragma once

#include <functional>
#include <string>

#include "preload/bindings/mpi/callbacks.h"

namespace emu::shim {

void create_error_handler(HandleKind serves, const ErrorCallback& callback, ErrhandlerHandle* handle);
ErrorCallback& callback_of_handler(ErrhandlerHandle handle);

void inherit_error_handler(Handle parent, Handle child);
void forget_error_handler(Handle object);

// For a constructor of a communicator or a session that is given a handler. The handler gets the errors of
// `make`, and then serves what that has made, unless it is null. Returns the error code.
int construct_with_handler(HandleKind kind, ErrhandlerHandle handler, Handle* result,
                           const std::function<Handle()>& make);

void keep_error(mpi::Error error);

// `object` is a communicator, a window, a session or a file. Returns the error code, if the handler lets the
// program go on.
int handle_kept_error(const mpi::Call& call, Handle object);

// For mpi::on_disagreement.
void report_disagreement(const mpi::Comm& comm, const std::string& message);

}  // namespace emu::shim
