// The places at which a program calls MPI under --record. Their names are written once for all ranks, and
// after the run, which must not notice the library and the files that it takes to find them.
#pragma once

#include <string>

#include "replay/emulator.h"

namespace emu::shim {

emu_place record_place_of_call(const void* return_address);

// Puts the lines `source` after the first line of that rank's file, if it exists. Throws InputError.
void add_recorded_sources(const std::string& path);

}  // namespace emu::shim
