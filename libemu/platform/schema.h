// The keys of a platform file, their defaults, and the rules that hold between them.
#pragma once

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

// For hosts, and for ranks too.
inline constexpr int kMostHosts = 1 << 24;

// Call it on each file before anything else.
void check_format_version(const Value& file);

// `file` has its bases merged in. The result has zero hosts if the file leaves their number open.
Platform read_platform(const Value& file);

}  // namespace emu
