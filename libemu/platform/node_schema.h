// The keys of [hosts] that describe the inside of a host.
#pragma once

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

// The platform's slots must have been read, if the file gives them.
void read_node(const Value& hosts, Platform& platform);

}  // namespace emu
