// Starts the user's program with the shim in it.
#pragma once

#include <filesystem>
#include <string>

#include "launcher/run_spec.h"

namespace emu {

// The executable file that a shell would run for `name`. Throws InputError.
std::filesystem::path find_program(const std::string& name);

// These prepare the environment of the program: for an emulation, or for a rank of a real MPI that writes its
// trace into `folder`. They throw InputError.
void preload_shim(RunSpec& spec);
void preload_recorder(const std::filesystem::path& folder, std::string_view library);

// Replaces this process, so that signals and the exit status need no forwarding. Throws InputError.
[[noreturn]] void become(const std::filesystem::path& program, std::vector<std::string> command);

}  // namespace emu
