// What the kernel would do with a #! line, for a program that it does not start.
#pragma once

#include <string>

#include "launcher/applications.h"

namespace emu::shim {

// If the file is a script, its interpreter takes its place. `path` is the application's PATH. Throws
// InputError, also for a wrapper: what that starts would run outside the emulation.
void use_interpreter(Application& application, const std::string& path);

}  // namespace emu::shim
