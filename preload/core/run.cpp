#include "preload/core/run.h"

#include <algorithm>
#include <utility>

#include "libemu/base/format.h"
#include "libemu/mpi/meter.h"
#include "preload/core/messages.h"

namespace emu::shim {

// Never destroyed: a rank may be anywhere when the process ends.
Run& detail::run = *new Run;
mpi::Job* detail::job = nullptr;

void doubt(std::string_view message) {
  notice(message);
  std::vector<std::string>& warnings = detail::run.results.warnings;
  if (std::ranges::count(warnings, message) == 0) warnings.emplace_back(message);
}

void results_no_longer_real(std::string_view cause) {
  if (std::exchange(detail::run.results.results_are_real, false))
    doubt(format("{}, so the program's numbers are not a solution: only its timing means something.", cause));
}

void step_began(Seconds time) {
  std::vector<Seconds>& starts = detail::run.results.step_starts;
  if (std::ssize(starts) == settings().stop_after_steps) driver.stop_run(time);
  starts.push_back(time);
  if (job().meter) job().meter->mark(time);
}

void report_progress(double fraction) { detail::run.progress = std::clamp(fraction, 0.0, 1.0); }

void at_end_of_run(void (*step)()) { detail::run.closing_steps.push_back(step); }

bool run_was_interrupted() { return detail::run.results.outcome == "interrupted"; }

}  // namespace emu::shim
