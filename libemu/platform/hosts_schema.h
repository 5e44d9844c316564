// The keys of a platform file that describe its hosts.
#pragma once

#include "libemu/platform/topology_schema.h"

namespace emu {

// Reads the table [hosts], and checks it against the number that the topology has room for.
void read_hosts(const Value& table, HostCount wired, Platform& platform);

}  // namespace emu
