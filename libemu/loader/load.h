// Turns the user's choice of platform into a Platform.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "libemu/platform/platform.h"

namespace emu {

// `source` is a shipped platform's name or a file's path, and `assignments` are those of --set. The result
// has no hosts if it leaves their number to place_ranks(). Throws InputError.
Platform load_platform(const std::string& source, std::span<const std::string> assignments = {},
                       NetworkModel model = NetworkModel::Hybrid);

// As it is written, comments included; or, for SimGrid's XML, the equivalent TOML.
std::string platform_text(const std::string& source);

// The flop/s of a core of relative speed 1, which only SimGrid's XML gives.
std::optional<double> flop_rate_of_unit_speed(const std::string& source);

// A shipped name wins over a file of that name, which "./name" still reaches.
bool is_shipped_platform(const std::string& source);

}  // namespace emu
