// The folder of --record. Ranks write into a folder inside it, so that a run that does not finish can neither
// damage an earlier recording nor be mixed up with it.
#pragma once

#include <string>

namespace emu::shim {

void start_recording();
const std::string& unfinished_recording();

// Moves the files to their place. Throws InputError.
void keep_recording();
void discard_recording();

bool has_earlier_recording();

}  // namespace emu::shim
