// An executable's code finds its thread-local variables at fixed distances below the thread pointer, where
// the loader has put those of the first executable. A rank needs only those of its own program, so all
// programs use that place; and the shim, which the loader puts next, ends with spare room.
#pragma once

#include "preload/image/loaded_objects.h"

namespace emu::shim {

// Where the executable's code expects them, on the calling thread.
std::span<std::byte> expected_thread_locals(const LoadedObject& executable);

// For any other object that its ranks use. Throws InputError if that one's lie there, and cannot be moved.
void make_room_for_thread_locals(const LoadedObject& executable, const LoadedObject& other);

// For the calling thread, which is the running rank's.
void initialize_thread_locals(const LoadedObject& executable);

}  // namespace emu::shim
