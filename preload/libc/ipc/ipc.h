#pragma once

namespace emu::shim {

// At the end of a rank: its locks go, and its pipes and sockets are closed.
void leave_meeting_places();

// The rest is for this folder.

bool holds_file_locks();
void release_file_locks();
void undo_semaphore_operations();

// Both are as libc's functions.
int flock_for_rank(int descriptor, int operation);
int fcntl_for_rank(int descriptor, int command, long argument);

}  // namespace emu::shim
