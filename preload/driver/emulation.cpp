#include "preload/core/run.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/engine/context.h"
#include "libemu/mpi/coll/agenda.h"
#include "libemu/mpi/coll/selection.h"
#include "libemu/loader/load.h"
#include "preload/observers/advice/advice.h"
#include "preload/bindings/blas/blas.h"
#include "preload/observers/diagnosis/deadlock.h"
#include "preload/observers/diagnosis/endless_polling.h"
#include "launcher/summary.h"
#include "preload/libc/memory/allocation.h"
#include "preload/libc/memory/shortage.h"
#include "preload/observers/offline/offline.h"
#include "preload/observers/offline/recording.h"
#include "preload/profiles/profiles.h"
#include "preload/core/host_usage.h"
#include "preload/core/interrupted.h"
#include "preload/core/measure.h"
#include "preload/libc/process/outside_signals.h"
#include "preload/observers/diagnosis/progress.h"
#include "preload/core/ranks.h"
#include "preload/core/steps.h"
#include "preload/libc/streams/streams.h"
#include "preload/observers/trace/tracing.h"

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

void count_results() {
  results.messages = job().traffic.messages;
  results.bytes = job().traffic.bytes;
  results.message_digest = job().traffic.digest;
  results.collectives = job().selection->calls();
  results.events = job().engine.counters().events;
  results.switches = job().engine.counters().switches;
  results.peak_memory_bytes = peak_memory();
  results.cpu_seconds = host_cpu_time();
  results.wall_seconds = host_time_since_start();
}

// One output's failure must not cost the others. Returns its message, or nothing.
std::string attempt(void (*write)()) {
  try {
    write();
    return {};
  } catch (const InputError& error) {
    if (results.exit_status == 0) results.exit_status = kStatusBadInput;
    return error.what();
  }
}

void check_stdout() {
  if (const int error = error_of_stdout(); error != 0 && error != EPIPE)
    throw InputError(
        format("some of the program's standard output is lost: {}.\nSend it where there is room.",
               std::strerror(error)));
}

void settle_recording() {
  if (the_settings.record.empty()) return;
  if (results.outcome == "finished" || (!run_was_interrupted() && !has_earlier_recording()))
    return keep_recording();
  discard_recording();
  notice(format("nothing is recorded in {}, since only a whole run can be replayed.", the_settings.record));
}

void write_summary_if_wanted() {
  if (!the_settings.summary.empty()) write_summary(results, the_settings, the_platform);
}

// The summary comes before what takes long, in case SIGKILL follows.
[[noreturn]] SavedContext write_results(void*) {
  const auto attempt_and_report = [](void (*write)()) {
    if (const std::string failure = attempt(write); !failure.empty()) notice(failure);
  };
  flush_all_ranks();
  count_results();
  notice(closing_line(results));
  if (run_was_interrupted()) notice("that time covers only the part that ran: it is no prediction.");
  const int status_of_run = results.exit_status;
  const bool has_summary = attempt(write_summary_if_wanted).empty();
  results.exit_status = status_of_run;
  stop_watchdog();  // the heap and the streams have proved usable

  attempt_and_report(check_stdout);
  attempt_and_report(settle_recording);
  for (const auto step : closing_steps) attempt_and_report(step);
  if (tracing) attempt_and_report([] { finish_trace(results); });
  // The trace has given back the room of its events by now.
  if (!has_summary || results.exit_status != status_of_run) attempt_and_report(write_summary_if_wanted);
  leave_process(results.exit_status);
}

[[noreturn]] void conclude(const char* outcome, int status, Seconds simulated) {
  // Writing the results has itself crashed, or run out of memory.
  if (!results.outcome.empty()) leave_process(status);
  hold_ending_signals();
  results.outcome = outcome;
  results.exit_status = status;
  results.simulated_seconds = simulated;
  // We may be on a rank's small stack, or on that of a signal handler.
  alignas(16) static std::byte stack[std::size_t{1} << 20];
  SavedContext own = make_context(stack, nullptr, nullptr);
  SavedContext left = nullptr;
  emu_switch_context(nullptr, write_results, &left, &own);
  __builtin_unreachable();
}

Seconds present() { return job().engine.current() ? job().clock() : job().engine.now(); }

[[noreturn]] void end_in_deadlock(std::string_view judgement) {
  report_deadlock(judgement);
  conclude("deadlock", exit_status_of_ranks() != 0 ? exit_status_of_ranks() : kStatusFailure, latest_clock());
}

void heartbeat() {
  show_progress();
  if (const std::string judgement = judge_polling(); !judgement.empty()) end_in_deadlock(judgement);
}

void mention_loose_ends() {
  for (const std::string& text : {mpi::describe_unattended_collective(), mpi::describe_unreceived_messages()})
    if (!text.empty()) notice(text + ". That is an error in MPI, and a real run may hang on it.");
}

[[noreturn]] void run_ranks() {
  const Seconds horizon = the_settings.stop_at.value_or(kInfinity);
  job().engine.set_hooks({tracing ? trace_switch : switch_to_owner, heartbeat, prefetch_rank});
  catch_ending_signals();
  if (!the_settings.record.empty()) start_recording();
  const Engine::Outcome outcome = job().engine.run(horizon);
  if (outcome == Engine::Outcome::Stopped && !all_ranks_ended()) conclude("stopped", 0, horizon);
  if (outcome == Engine::Outcome::Deadlock) end_in_deadlock("");
  if (exit_status_of_ranks() == 0) mention_loose_ends();
  conclude(a_rank_crashed() ? "aborted" : "finished", exit_status_of_ranks(), latest_clock());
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
  hold_ending_signals();
  flush_all_ranks();
  if (!message.empty()) notice(message);
  conclude("aborted", status, present());
}

void interrupt_run(int status, std::string_view message) {
  detail::side = detail::Side::Emulator;
  hold_ending_signals();
  flush_all_ranks();
  notice(message);
  conclude("interrupted", status, present());
}

bool run_was_interrupted() { return results.outcome == "interrupted"; }

void leave_process(int status) {
  detail::side = detail::Side::Outside;
  flush_all_ranks();
  discard_recording();
  die_if_signalled();
  _exit(status);
}

}  // namespace emu::shim
