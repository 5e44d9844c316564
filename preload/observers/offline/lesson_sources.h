// Notes what a run has depended on, so that emuscale can tell where its lesson holds: the files that it has
// read, and the speed of the core that timed it.
#pragma once

namespace emu::shim {

// Both do nothing unless the run records a lesson.
void watch_lesson_sources();
void write_lesson_sources();

}  // namespace emu::shim
