// Which socket and memory domain each rank of a host gets, where the launcher's line says so.
#pragma once

#include <optional>

#include "libemu/platform/platform.h"

namespace emu {

enum class HostPart : char { Host, Socket, Domain, Core };

struct Binding {
  std::optional<HostPart> mapped_to;  // the parts that take ranks in turn; otherwise as the platform says
  std::optional<HostPart> bound_to;   // within such a part, ranks fill the cores or spread over larger parts
  int ranks_per_part = 0;             // if not 0, each part takes so many and no more
  bool alternates = false;            // even then, consecutive ranks are on different parts
  int cores_per_rank = 1;
  bool reserves_cores = false;  // so that fewer ranks fit a host
};

// How many of them a host has.
int count_parts(const Platform& platform, HostPart part);

// Rewrites the platform's slot_places. Call it while the slots are still the platform's own.
void apply_binding(Platform& platform, const Binding& binding);

}  // namespace emu
