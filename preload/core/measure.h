// `--compute measure`: charges a rank the host CPU time of its own code.
#pragma once

#include <cstdint>

namespace emu::shim {

using Nanoseconds = std::int64_t;

void start_measuring();

// At the end of each burst `end_burst` says how far the rank's other threads got, and the longer time counts.
void measure_threads_with(Nanoseconds (*end_burst)());

// Of the main thread, which calls these from the application's side once there are other threads.
Nanoseconds burst_so_far();
void lengthen_burst(Nanoseconds waited);

// The speed of the current rank's simulated core, over that of the real one.
double relative_speed();

}  // namespace emu::shim
