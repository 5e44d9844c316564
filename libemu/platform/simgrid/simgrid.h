// SimGrid's XML platforms. They become the tree that a TOML file would give, with the XML's lines in it, so
// that bases, --set and every check work on them too. docs/reference/simgrid.md says what becomes what.
#pragma once

#include <string>
#include <string_view>

#include "libemu/platform/document.h"

namespace emu {

// `file` is what messages call the text.
Value parse_simgrid(std::string_view text, const std::string& file);

// Its smpi/host-speed, in flop/s: what the speeds of its hosts were divided by.
double simgrid_host_speed(std::string_view text, const std::string& file);

std::string as_toml(const Value& table);

}  // namespace emu
