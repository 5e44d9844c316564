// Lists the files that a run has read, so that emuscale can tell when what it learnt from the run is stale.
#pragma once

namespace emu::shim {

// Both do nothing unless the run records a lesson.
void watch_lesson_sources();
void write_lesson_sources();

}  // namespace emu::shim
