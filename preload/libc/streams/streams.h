// Standard streams of its own for each rank, in three layers: stdio_state.h has libc's FILEs, descriptors.h
// what 0, 1 and 2 refer to, and lines.h merges the output that is not redirected.
#pragma once

#include <string_view>

namespace emu::shim {

// Runs once, before the first rank starts and before its variables are copied.
void prepare_streams();

// Writes out all that the ranks still hold, unfinished lines too. For the end of the run.
void flush_all_ranks();

// Call it before the running rank starts a child, which would otherwise be able to read rank 0's input.
void prepare_streams_for_child();

// The errno of the first write to the run's standard output that failed, or 0.
int error_of_stdout();

// From now on, output is dropped once its reader has taken nothing for so long. Safe in a signal handler.
void stop_waiting_for_readers(int seconds);

// The run's own standard error, whatever the running rank has done to descriptor 2.
void write_to_real_stderr(std::string_view text);
bool real_stderr_is_terminal();

// For a terminal: a line that stays until anything else is written.
void show_status_line(std::string_view text);
void erase_status_line();

}  // namespace emu::shim
