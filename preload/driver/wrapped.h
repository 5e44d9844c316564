// The shim's side of launcher/wrapped_ranks.h.
#pragma once

#include "launcher/settings.h"

namespace emu::shim {

// In a process that is not emulated, before its main().
void announce_if_script(const Settings& settings, char** arguments);

// In an MPI program that a script has started. The first ends the process, unless it is that of rank 0. The
// second hears how the others were started, and throws InputError.
void stand_in_unless_first(char** arguments);
void gather_wrapped_ranks(const Settings& settings, char** arguments);

// Gives those ranks their own commands.
void add_wrapped_launches();

// On the running rank's side: sends its standard streams where its wrapper has.
void redirect_as_wrapped();

void tell_wrapped_ranks(int status);

}  // namespace emu::shim
