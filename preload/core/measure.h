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

struct TimedBurst {
  const void* kind;  // its class, which takes up more than 32 bytes
  std::uint32_t start;
  double work;     // as charged, in nanoseconds of a steady host
  double on_host;  // as it passed
};

// For whoever finds the memory traffic of bursts.
struct TrafficHooks {
  void (*begin_burst)();
  void (*end_burst)(Nanoseconds now);
  double (*end_piece)(Nanoseconds now,
                      Nanoseconds length);  // of a burst that goes on later; gives its traffic
  double (*traffic_in)(const TimedBurst& burst);
};
void measure_traffic_with(const TrafficHooks& hooks);
bool measures_traffic();

// For a signal handler that has interrupted the application for so much CPU time. The time that the host ran
// something else is left out anyway.
Nanoseconds cpu_time_of_thread();
void leave_out_of_burst(Nanoseconds duration);

// The heap has just served the running rank, from that reading of the host's clock on. All ranks share it, so
// it searches far longer than the rank's own would: no more than `most` is charged.
void limit_time_in_heap(Nanoseconds began, Nanoseconds most);

// Of the main thread, which calls these from the application's side once there are other threads.
Nanoseconds burst_so_far();
void lengthen_burst(Nanoseconds time, bool has_waited = true);

// For signal handlers that have interrupted the application. The second charges the burst so far, and lets
// the other ranks catch up.
void probe_within_burst();
void pause_burst(void (*let_others_run)());

// The burst has spent up to this much on waiting, since it began or was last paused.
void excuse_from_burst(Nanoseconds most);

// For a main thread that becomes one actor among several. Its burst counts up to its last burst_so_far(), and
// from now on. Returns the time in between.
Nanoseconds set_aside_rest_of_burst();
// When the burst in progress began, on the running actor's clock.
Seconds start_of_burst();

// Of the burst in progress, roughly.
Nanoseconds burst_age();

// While any stopwatch runs, bursts are charged as they are timed: the samples have their own statistics.
inline int running_stopwatches = 0;

// The speed of the current rank's simulated core, over that of the platform's usual one.
double relative_speed();

// Of this machine, as a platform states that of its cores. Only once something has been measured.
double speed_of_real_core();

// Whether the program has asked for time that depends on the platform, as for flops or a sampled block.
inline bool has_asked_for_scaled_time = false;

// On the current rank's simulated core.
Seconds simulated_time(double host_nanoseconds);

}  // namespace emu::shim
