// SimGrid's <cluster>, as a whole network or as a zone of a graph.
#pragma once

#include "libemu/platform/simgrid/hosts.h"

namespace emu::simgrid {

// The table of a link. `latency` may be null.
Value link_table(const Value& bandwidth, const Value* latency);

// Whether it must be a graph even if it is the whole platform.
bool needs_star(const Element& cluster);

void write_only_cluster(const Element& cluster, const Value& default_loopback, Hosts& hosts, Draft& draft);
void write_star(const Element& cluster, Value& zone, Hosts& hosts, Draft& draft);

}  // namespace emu::simgrid
