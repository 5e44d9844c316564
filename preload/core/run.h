// The one emulation in this process.
//
// The application calls an interposed function with no context, so such a function finds the run here. Code
// that the driver starts, or that another function of ours calls, is handed what it needs instead.
#pragma once

#include <string_view>
#include <vector>

#include "launcher/settings.h"
#include "launcher/summary.h"
#include "libemu/mpi/job.h"
#include "preload/core/adopted_threads.h"
#include "preload/core/sides.h"

namespace emu::shim {

struct Run {
  Settings settings;  // once the ranks run, `compute` and `kernels` are always set
  Platform platform;
  Results results;
  double progress = 0;                    // the share of the host's work that a profile says is done
  std::vector<void (*)()> closing_steps;  // they follow the summary, and may throw InputError
};

namespace detail {
extern Run& run;
extern mpi::Job* job;
}  // namespace detail

// False in a process that is not emulated, and early in the set-up.
inline bool emulating() { return detail::job != nullptr; }

inline const Settings& settings() { return detail::run.settings; }
inline const Platform& platform() { return detail::run.platform; }
inline mpi::Job& job() { return *detail::job; }
inline AddressSpaces& address_spaces() { return job().spaces; }
inline int rank_count() { return job().size(); }

// Any of the rank's threads may ask for the first. The others are for the simulator's, while an actor runs.
inline mpi::Process& current_process() { return job().process(current_rank()); }
inline mpi::Actor& current_actor() { return job().actor(); }

// Empty between actors.
inline std::span<std::byte> current_stack() {
  return job().engine.current() ? current_actor().stack : std::span<std::byte>();
}

namespace detail {
// For work during which the rank's real threads have run too.
inline void charge_measured(const Work& work) {
  if (threads_are_actors && current_actor().threads) [[unlikely]]
    return current_actor().threads->perform(work);
  job->compute(work);
}
}  // namespace detail

// The running actor spends the time that this takes. Call it inside an EmulatorScope.
inline void charge(const Work& work) {
  if (!threads_may_act) [[likely]]
    return job().compute(work);
  thread_hooks.let_threads_come_to_rest();
  detail::charge_measured(work);
}

// Records that the program's numerical results are no longer real, and says so the first time.
void results_no_longer_real(std::string_view cause);

// Records that the last rank began another step at this time; only a profile knows what a step is. If that
// completes those of --stop-after-steps, the run ends there. Call it inside an EmulatorScope.
void step_began(Seconds time);

// From 0 to 1, for the progress line.
void report_progress(double fraction);

void at_end_of_run(void (*step)());
bool run_was_interrupted();

}  // namespace emu::shim
