// Buffered sends, and the buffers that the program attaches for them.
#pragma once

#include "preload/bindings/mpi/handles.h"

namespace emu::shim {

// Both raise an error if the message could never fit its buffer.
void send_buffered(const mpi::Address& to, const mpi::Buffer& message);
mpi::Request& start_buffered(const mpi::Address& to, const mpi::Buffer& message);

// Call before freeing a communicator or a session. Waits for the messages in its buffer, if it has one.
void forget_buffer(Handle owner);

}  // namespace emu::shim
