// The keys of a platform file that say how its hosts are wired together.
#pragma once

#include <string>

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

// How many hosts a part of the file implies.
struct HostCount {
  HostId hosts = 0;    // 0 if it leaves their number open
  std::string reason;  // completes "7 hosts do not match ..."
};

Duplex read_duplex(const Value& value);

// Sets the topology from the table [network]. The link must be known. A site's own file also names the hosts.
HostCount read_topology(const Value& table, Platform& platform);

}  // namespace emu
