// What becomes of Open MPI's --mca KEY VALUE.
#pragma once

#include <optional>
#include <string>

namespace emu {

// Takes KEY=VALUE. Returns NAME=VALUE if the program is to get it as a variable, and otherwise says that it
// is ignored. Throws InputError for one that would change a real run in a way that emurun cannot follow.
std::optional<std::string> variable_for_mca(const std::string& parameter);

}  // namespace emu
