// Turns the user's choice of platform into a Platform, and places ranks on it.
#pragma once

#include <string>
#include <vector>

#include "libemu/platform/platform.h"

namespace emu {

// `source` is a shipped platform's name or a file's path. A platform that gives no number of hosts grows to
// fit `ranks`. Throws InputError.
Platform load_platform(const std::string& source, int ranks);

// A shipped name wins over a file of that name, which "./name" still reaches.
bool is_shipped_platform(const std::string& source);

// The host of each rank: hosts fill in numeric order, one rank to a slot. Throws InputError if they do not
// fit.
std::vector<HostId> place_ranks(const Platform& platform, int ranks);

}  // namespace emu
