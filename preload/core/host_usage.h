// What the emulation costs the host.
#pragma once

#include "libemu/base/quantities.h"

namespace emu::shim {

Seconds host_time_since_start();
Seconds host_cpu_time();

// The proportional set size plus page tables and huge pages. The resident size would count a folded page once
// for each place where it is mapped. It takes a walk through the page tables, so call it sparingly.
Bytes current_memory();

Bytes peak_memory();

inline bool heap_has_shared_pages = false;

}  // namespace emu::shim
