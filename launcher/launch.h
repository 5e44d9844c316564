// Starts the user's program with the shim in it.
#pragma once

#include <filesystem>
#include <string>

#include "launcher/settings.h"

namespace emu {

// The executable file that a shell would run for `name`. Throws InputError.
std::filesystem::path find_program(const std::string& name);

// Replaces this process, so that signals and the exit status need no forwarding. Throws InputError.
[[noreturn]] void launch(const std::filesystem::path& program, Settings settings);

// The same for a rank of a real MPI, which writes its trace into `folder`.
[[noreturn]] void launch_recorded(const std::filesystem::path& program, std::vector<std::string> command,
                                  const std::filesystem::path& folder);

}  // namespace emu
