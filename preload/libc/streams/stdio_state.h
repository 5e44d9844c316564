// libc's three standard FILEs and its list of open ones, for each rank.
//
// Programs and C++ streams keep pointers to the standard FILEs, so these stay where they are and their
// contents are exchanged at a switch. Between ranks they are always as new; a rank that leaves them so stores
// nothing. With a list of its own, a rank's fflush(NULL) never meets a buffer in another rank's variables.
#pragma once

namespace emu::shim {

void prepare_stdio();

// The part of that which a process that is not emulated needs: stdio's reads and writes come to us.
void intercept_stdio();

// As fflush(NULL), but without waiting for a FILE that another thread holds, perhaps in an endless read.
void flush_open_files();

// As of the last time that the rank was switched out.
bool has_used_stdio(int rank);

}  // namespace emu::shim
