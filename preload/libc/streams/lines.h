// Merges what the ranks write to the run's standard output and error, a whole line at a time.
#pragma once

#include <sys/types.h>

#include <string_view>

namespace emu::shim {

// As write(), for the running rank; `output` is 1 or 2. What follows the last newline is held back.
ssize_t write_lines(int output, std::string_view text);

void write_unfinished_lines(int rank);

// Call it before a read: whoever types rank 0's input must see the question.
void show_prompt(int descriptor);

// The start of a line of that rank's has come out by other means.
void note_begun_line(int rank, int output);

}  // namespace emu::shim
