// SimGrid's XML platforms. They become the tree that a TOML file would give, with the XML's lines in it, so
// that bases, --set and every check work on them too. docs/reference/simgrid.md says what becomes what.
#pragma once

#include <string>
#include <string_view>

#include "libemu/platform/document.h"

namespace emu {

// `file` is what messages call the text. `host_speed` gets its smpi/host-speed, in flop/s: what the speeds of
// its hosts were divided by.
Value parse_simgrid(std::string_view text, const std::string& file, double* host_speed = nullptr);

std::string as_toml(const Value& table);

}  // namespace emu
