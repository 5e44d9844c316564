// The properties that SimGrid's plug-ins host_energy and link_energy read, as tables of power.
#pragma once

#include <cstddef>
#include <optional>

#include "libemu/platform/xml.h"

namespace emu::simgrid {

// Whether the property is one of those, or means nothing where hosts and links are never off.
bool is_wattage(const Element& owner, const Element& prop);

// Of a <host> or a <cluster> that has so many power states, and stays in that one.
std::optional<Value> power_of_host(const Element& host, std::size_t state, std::size_t states,
                                   bool can_compute);
std::optional<Value> power_of_link(const Element& link);

}  // namespace emu::simgrid
