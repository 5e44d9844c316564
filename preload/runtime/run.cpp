#include "preload/runtime/run.h"

#include <unistd.h>

#include <cstdlib>
#include <new>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/mpi/coll/selection.h"
#include "libemu/platform/load.h"
#include "preload/advice/advice.h"
#include "preload/blas/blas.h"
#include "preload/launcher/summary.h"
#include "preload/memory/allocation.h"
#include "preload/memory/shortage.h"
#include "preload/offline/offline.h"
#include "preload/profiles/profiles.h"
#include "preload/runtime/host_usage.h"
#include "preload/runtime/measure.h"
#include "preload/runtime/progress.h"
#include "preload/runtime/ranks.h"
#include "preload/runtime/steps.h"
#include "preload/streams/streams.h"
#include "preload/trace/tracing.h"

namespace emu::shim {

mpi::Job* detail::job = nullptr;

namespace {

// Never destroyed: a rank may be anywhere when the process ends.
Settings& the_settings = *new Settings;
Platform& the_platform = *new Platform;
Results results;
std::vector<void (*)()>& closing_steps = *new std::vector<void (*)()>;

// The application and its children get the environment that the user gave.
void take_settings_from_environment() {
  the_settings = decode_settings(std::getenv(kSettingsVariable));
  unsetenv(kSettingsVariable);
  if (the_settings.user_preload)
    setenv("LD_PRELOAD", the_settings.user_preload->c_str(), 1);
  else
    unsetenv("LD_PRELOAD");
}

void set_up(MainFunction main, char** arguments) {
  take_settings_from_environment();
  check_memory_for(the_settings.ranks);
  the_platform = load_platform(the_settings.platform, the_settings.assignments, the_settings.network);
  the_platform.seed = the_settings.seed;
  the_platform.network.batching = the_settings.batch_sharing;
  for (const std::string& text : the_platform.notices) notice(text);
  const std::vector<HostId> hosts = place_ranks(the_platform, the_settings.ranks, the_settings.placement);
  if (!the_platform.calibrated)
    notice(format("the platform '{}'{} is uncalibrated: its times are not those of any real machine.",
                  the_platform.name, the_settings.assignments.empty() ? "" : ", as changed by --set,"));
  else
    notice(format("the platform '{}' is calibrated: its costs come from measurements.", the_platform.name));
  if (the_platform.ranks_per_core > 1)
    notice(format("{} ranks share each core, and a switch between them costs {:g} s (calls.context_switch).",
                  the_platform.ranks_per_core, the_platform.calls.context_switch));
  for (const std::string& choice : the_settings.collectives)
    mpi::apply_choice(the_platform.collectives, choice);
  detail::job = new mpi::Job(the_platform, hosts);
  job().selection->warn = notice;
  job().synchronous_sends = the_settings.synchronous_sends;
  if (the_settings.synchronous_sends)
    notice("with --synchronous-sends every send waits for its receive: the times predict no real library.");

  prepare_replay(the_settings);
  apply_profile(the_settings, the_platform);
  if (!the_settings.compute) the_settings.compute = ComputeMode::Measure;
  if (!the_settings.kernels) the_settings.kernels = KernelMode::Run;
  install_blas();
  prepare_memory();
  if (!the_settings.advise.empty()) start_advising();
  if (!the_settings.trace.empty()) start_tracing();
  if (the_settings.compute == ComputeMode::Measure) start_measuring();
  the_settings.privatize = create_ranks(main, arguments);
}

[[noreturn]] void conclude(const char* outcome, int status, Seconds simulated) {
  flush_all_ranks();
  results.outcome = outcome;
  results.exit_status = status;
  results.simulated_seconds = simulated;
  results.messages = job().traffic.messages;
  results.bytes = job().traffic.bytes;
  results.message_digest = job().traffic.digest;
  results.collectives = job().selection->calls();
  results.events = job().engine.counters().events;
  results.switches = job().engine.counters().switches;
  results.peak_memory_bytes = peak_memory();
  results.cpu_seconds = host_cpu_time();
  results.wall_seconds = host_time_since_start();
  notice(closing_line(results));
  try {
    if (!the_settings.summary.empty()) write_summary(results, the_settings, the_platform);
    for (const auto step : closing_steps) step();
    if (tracing) finish_trace(results);
  } catch (const InputError& error) {
    fail(status == 0 ? kStatusBadInput : status, error.what());
  }
  leave_process(status);
}

[[noreturn]] void run_ranks() {
  const Seconds horizon = the_settings.stop_at.value_or(kInfinity);
  job().engine.set_hooks({tracing ? trace_switch : switch_to_owner, show_progress, prefetch_rank});
  const Engine::Outcome outcome = job().engine.run(horizon);
  if (outcome == Engine::Outcome::Stopped && !all_ranks_ended()) conclude("stopped", 0, horizon);
  if (outcome == Engine::Outcome::Deadlock) {
    notice(describe_deadlock());
    conclude("deadlock", exit_status_of_ranks() != 0 ? exit_status_of_ranks() : kStatusFailure,
             latest_clock());
  }
  conclude("finished", exit_status_of_ranks(), latest_clock());
}

}  // namespace

const Settings& settings() { return the_settings; }
const Platform& platform() { return the_platform; }
AddressSpaces& address_spaces() { return job().spaces; }

void at_end_of_run(void (*step)()) { closing_steps.push_back(step); }

void charge(Seconds duration) { job().engine.advance(duration); }

Seconds rank_clock() { return job().clock(); }

void step_began(Seconds time) {
  if (std::ssize(results.step_starts) == the_settings.stop_after_steps) conclude("stopped", 0, time);
  results.step_starts.push_back(time);
}

void results_no_longer_real(std::string_view cause) {
  if (std::exchange(results.results_are_real, false))
    notice(
        format("{}, so the program's numbers are not a solution: only its timing means something.", cause));
}

void emulate(MainFunction main, char** arguments) {
  const EmulatorScope scope;
  try {
    set_up(main, arguments);
    run_ranks();
  } catch (const InputError& error) {
    fail(kStatusBadInput, error.what());
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  } catch (const std::bad_alloc&) {
    fail(kStatusFailure,
         "the host is out of memory.\nUse fewer ranks, or fold large allocations with --fold-above.");
  }
}

void abort_run(int status, std::string_view message) {
  detail::side = detail::Side::Emulator;
  flush_all_ranks();
  notice(message);
  conclude("aborted", status, job().engine.current() ? job().clock() : job().engine.now());
}

void leave_process(int status) {
  detail::side = detail::Side::Outside;
  flush_all_ranks();
  _exit(status);
}

}  // namespace emu::shim
