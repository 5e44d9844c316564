// Slurm's short form for a list of hosts, as in "login,gpu[08-10,12]".
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace emu {

// The items between the commas that are outside brackets, empty ones included.
std::vector<std::string_view> split_host_list(std::string_view list);

// All the names, in the order written. Throws InputError, also if there are more than `most`.
std::vector<std::string> expand_host_list(std::string_view list, std::size_t most);

}  // namespace emu
