// `--compute measure`: charges a rank the work that its own code does on the host.
#pragma once

#include <span>

#include "preload/core/host_core.h"

namespace emu::shim {

void start_measuring();

// The calls under way tell apart the uses of a function that calls MPI. They come innermost first, and equal
// paths lie at the same address.
using CallPath = std::span<const void* const>;
void class_bursts_by(CallPath (*path)());

// At the end of each burst `end_burst` is told how far the main thread got, and says how far any thread did.
void measure_threads_with(Nanoseconds (*end_burst)(Nanoseconds of_main));

// Of the main thread, which calls these from the application's side once there are other threads.
Nanoseconds burst_so_far();
void lengthen_burst(Nanoseconds waited);

// For signal handlers that have interrupted the application. The second charges the burst so far, and lets
// the other ranks catch up.
void probe_within_burst();
void pause_burst();

// Of the burst in progress, roughly.
Nanoseconds burst_age();

// While any stopwatch runs, bursts are charged as they are timed: the samples have their own statistics.
inline int running_stopwatches = 0;

// The speed of the current rank's simulated core, over that of the platform's usual one.
double relative_speed();

// On the current rank's simulated core.
Seconds simulated_time(double host_nanoseconds);

}  // namespace emu::shim
