// Turns the user's choice of platform into a Platform.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

struct ResolvedPlatform {
  Platform platform;  // with no hosts, if it leaves their number to place_ranks()
  Value assigned;     // the part of its file that the assignments changed, with absolute paths
  std::optional<double> unit_flop_rate;  // of a core of relative speed 1, which only SimGrid's XML gives
};

// `source` is a shipped platform's name or a file's path, and `assignments` are those of --set. Throws
// InputError.
ResolvedPlatform resolve_platform(const std::string& source, std::span<const std::string> assignments,
                                  NetworkModel model);

Platform load_platform(const std::string& source, std::span<const std::string> assignments = {},
                       NetworkModel model = NetworkModel::Hybrid);

// As it is written, comments included; or, for SimGrid's XML, the equivalent TOML.
std::string platform_text(const std::string& source);

// A shipped name wins over a file of that name, which "./name" still reaches.
bool is_shipped_platform(const std::string& source);

}  // namespace emu
