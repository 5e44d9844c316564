// The end of the run: its results are written, and the process leaves.
#pragma once

#include <string>
#include <string_view>

#include "libemu/base/quantities.h"

namespace emu::shim {

[[noreturn]] void conclude(const char* outcome, int status, Seconds simulated);

// The same, at the present time, from wherever the run is. An empty message is not printed.
[[noreturn]] void conclude_early(const char* outcome, int status, std::string_view message);

// Flushes what the ranks wrote and ends the process, without any exit handler: those belong to ranks.
[[noreturn]] void leave_process(int status);

// Bad input loses nothing: the second puts back the summary that the launcher has marked unfinished.
void keep_earlier_summary(const std::string& path, const std::string& text);
void restore_earlier_summary();

}  // namespace emu::shim
