// A process that is not linked with MPI may be a wrapper, or may load MPI later, as Python does. Nothing
// tells which until it calls MPI. So it runs as an ordinary process, and at such a call it undoes what it has
// done (streams/journal.h) and starts again, this time as ranks.
#pragma once

#include <string>
#include <string_view>

namespace emu::shim {

// Whether it has started again, or the user has named it. Works before libc's constructor has run.
bool is_known_to_load_mpi(char** arguments, char** environment);

// For a process that is not emulated, before its main(). `ticket` is that of the Settings.
void prepare_for_restart(char** arguments, const std::string& ticket);

// For one that is, before the ranks start. Throws InputError.
void finish_restart();

// The SONAME of the MPI library that the process had called, until finish_restart(); otherwise empty.
std::string_view library_before_restart();

// For a call of that function, of the library at that path, in a process that is not emulated.
[[noreturn]] void restart_as_ranks(const char* function, std::string_view library);

}  // namespace emu::shim
