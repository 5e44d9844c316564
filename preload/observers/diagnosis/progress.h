// The progress line: rewritten in place on a terminal, and printed now and then into a log.
#pragma once

#include "libemu/mpi/job.h"

namespace emu::shim {

// Cheap enough to call every few thousand switches. It also samples the memory in use. `done` goes from 0,
// which is also for an unknown share, to 1.
void show_progress(const mpi::Job& job, double done);

}  // namespace emu::shim
