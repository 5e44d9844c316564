// The run, from top to bottom: start with emulate(), at the end of this file.
#include "preload/driver/emulation.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>

#include "launcher/handover.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/mpi/coll/agenda.h"
#include "libemu/mpi/coll/selection.h"
#include "libemu/mpi/coll/variables.h"
#include "preload/bindings/abi/adoption.h"
#include "preload/bindings/blas/blas.h"
#include "preload/bindings/mpich/variables.h"
#include "preload/core/energy.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/core/ranks.h"
#include "preload/core/warming.h"
#include "preload/driver/ending.h"
#include "preload/driver/sanitized_ranks.h"
#include "preload/driver/spawning.h"
#include "preload/image/privatization/cold_ranks.h"
#include "preload/image/privatization/imports.h"
#include "preload/image/privatization/initialization.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/privatization/rank_switch.h"
#include "preload/image/stacks/call_stack.h"
#include "preload/image/stacks/stack_walker.h"
#include "preload/libc/ipc/ipc.h"
#include "preload/libc/memory/allocation.h"
#include "preload/libc/memory/shortage.h"
#include "preload/libc/memory/start_up_heap.h"
#include "preload/libc/process/exit_handlers.h"
#include "preload/libc/process/outside_signals.h"
#include "preload/libc/process/process.h"
#include "preload/libc/resources/entropy.h"
#include "preload/libc/resources/memory_figures.h"
#include "preload/libc/streams/streams.h"
#include "preload/libc/threads/lone_ticks.h"
#include "preload/libc/threads/preemption.h"
#include "preload/libc/threads/threads.h"
#include "preload/libc/threads/turns.h"
#include "preload/libc/time/rank_time.h"
#include "preload/libc/waits/waiters.h"
#include "preload/observers/advice/advice.h"
#include "preload/observers/analysis/analysing.h"
#include "preload/observers/diagnosis/crashes.h"
#include "preload/observers/diagnosis/deadlock.h"
#include "preload/observers/diagnosis/debugger.h"
#include "preload/observers/diagnosis/endless_polling.h"
#include "preload/observers/diagnosis/progress.h"
#include "preload/observers/offline/offline.h"
#include "preload/observers/offline/recording.h"
#include "preload/observers/trace/tracing.h"
#include "preload/profiles/profiles.h"
#include "preload/traffic/traffic_watch.h"

namespace emu::shim {
namespace {

Command first_command;

// The application and its children get the environment that the user gave.
void restore_environment(const Settings& settings) {
  end_handover();
  if (settings.user_preload)
    setenv("LD_PRELOAD", settings.user_preload->c_str(), 1);
  else
    unsetenv("LD_PRELOAD");
}

mpi::Variables environment_variables() {
  mpi::Variables variables;
  for (char** entry = environ; *entry; ++entry)
    if (const char* equals = std::strchr(*entry, '='))
      variables.emplace(std::string(*entry, equals - *entry), equals + 1);
  return variables;
}

void mention_sharing(const mpi::Job& job) {
  const Platform& platform = job.platform;
  const auto [ranks, cores] = job.crowding();
  const std::string switches =
      format("a switch between them costs {:g} s (calls.context_switch).", platform.calls.context_switch);
  if (ranks > cores * platform.ranks_per_core)
    notice(format("{} ranks share the {} core{} of a host, and {}", ranks, cores, cores == 1 ? "" : "s",
                  switches));
  else if (platform.ranks_per_core > 1)
    notice(format("{} ranks share each core, and {}", platform.ranks_per_core, switches));
}

mpi::Job& build_machine(const Settings& settings, const Platform& platform, std::vector<HostId> hosts,
                        mpi::Rules rules) {
  check_memory_for(settings.ranks);
  for (const std::string& text : platform.notices) doubt(text);
  if (!platform.calibrated)
    doubt(format("the platform '{}'{} is uncalibrated: its times are not those of any real machine.",
                 platform.name, settings.assignments.empty() ? "" : ", as changed by --set,"));
  else
    notice(format("the platform '{}' is calibrated: its costs come from measurements.", platform.name));
  for (const std::string& text : mpi::follow_variables(environment_variables(), rules)) doubt(text);
  auto selection = std::make_shared<mpi::Selection>(std::move(rules), hosts);
  selection->warn = doubt;
  mpi::Job& job = *new mpi::Job(platform, hosts, std::move(selection), most_spawned(settings));
  mention_sharing(job);
  job.synchronous_sends = settings.synchronous_sends;
  if (settings.synchronous_sends)
    doubt("with --synchronous-sends every send waits for its receive: the times predict no real library.");
  return job;
}

// Unless the platform or the user has named some.
void use_rules_of_library() {
  static std::string_view in_use = "mpich";
  CollectiveSpec spec = platform().collectives;
  if (!spec.rules.empty() || std::exchange(in_use, program_abi().rules) == program_abi().rules) return;
  spec.rules = program_abi().rules;
  mpi::Rules rules = mpi::load_rules(spec);
  mpi::follow_variables(environment_variables(), rules);  // its warnings have been given
  job().selection->replace_rules(std::move(rules));
}

// Patches its code, and settles what the options leave to a profile.
void adapt_to_program(Settings& settings, const RunSpec& spec) {
  prepare_replay(settings, spec.unit_flop_rate);
  apply_profile(settings, spec.profile_text);
  if (!settings.compute) settings.compute = ComputeMode::Measure;
  if (!settings.kernels) settings.kernels = KernelMode::Run;
  install_blas(spec.assigned);
  adapt_to_sanitizer(settings);
  prepare_memory(settings);
}

void start_observers(mpi::Job& job, const Settings& settings) {
  if (!settings.advise.empty()) start_advising();
  if (!settings.trace.empty()) start_tracing(job, settings);
  if (wants_analysis(settings)) start_analysis(job, settings);
}

// Whatever this writes into the program's variables must be there before they are copied for each rank.
void take_over_libc(const Settings& settings) {
  prepare_process_state();
  prepare_streams();
  prepare_threads();
  at_rank_end(leave_meeting_places);
  note_memory_at_start();
  start_calendar(*settings.compute);
  if (settings.compute == ComputeMode::Ignore) seed_random_devices();
  for (const LoadedObject& object : loaded_objects())
    if (object.is_private) redirect_imports(object, false);
  catch_exits_inside_libc();
  catch_crashes();
}

Privatization give_ranks_their_variables(mpi::Job& job, Privatization wanted) {
  // A debugger knows nothing of copied code, and its breakpoints would never be reached.
  if (wanted == Privatization::Auto && under_debugger()) wanted = Privatization::Mmap;
  return privatize({wanted, job.size(), abi_variables_set_by_ranks(), explain_refusal}, job.spaces);
}

void measure_in_company() {
  if (settings().compute != ComputeMode::Measure) return;
  start_warming(variables_of_rank);
  if (!process_needs_mpi()) watch_for_cold_ranks();
  // A debugger would stop at every signal.
  if (!under_debugger()) allow_preemption();
}

void measure_ranks(const mpi::Job& job) {
  if (job.platform.calibrated && !job.platform.core && job.platform.relative_speed == 1)
    doubt(
        "the platform gives no speed for its cores, so the program's own code is charged as this machine "
        "runs it. "
        "Calibrate again, or add hosts.core.");
  const bool hosts_are_shared = std::ranges::any_of(job.processes(), &mpi::Process::slot);
  if (job.platform.calibrated && hosts_are_shared && job.platform.node.memory_bandwidth == kInfinity)
    doubt(
        "the platform gives no bandwidth for a host's memory, so its ranks do not slow each other. "
        "Calibrate again, or add hosts.memory_bandwidth.");
  class_bursts_by([]() -> CallPath { return current_call_stack(); });
  if (job.size() > 1) measure_in_company();
  start_measuring();
}

void live_as_rank(Fiber&) {
  const Command program = take_command();
  // Programs write into their arguments. The copy lives as long as the rank, so it is never freed.
  const std::size_t count = program.arguments.size();
  char** arguments = new char* [count + 1] {};
  std::ranges::transform(program.arguments, arguments, strdup);
  errno = 0;
  const ApplicationScope scope;
  enter_surroundings();
  give_variables_unless_asked_for();
  begin_start_up();
  run_constructors({arguments, count});
  end_start_up();
  const auto main = reinterpret_cast<MainFunction>(address_for_rank(reinterpret_cast<void*>(program.main)));
  exit_rank(main(static_cast<int>(count), arguments, environment_for_main()));
}

[[noreturn]] void end_in_deadlock(const mpi::Job& job, std::string_view judgement) {
  report_deadlock(job, judgement);
  conclude("deadlock", exit_status_of_ranks() != 0 ? exit_status_of_ranks() : kStatusFailure,
           job.latest_clock());
}

void on_heartbeat(const mpi::Job& job, const Run& run) {
  const std::optional<Seconds> stop_at = run.settings.stop_at;
  show_progress(job, std::max(run.progress, stop_at ? job.engine.now() / *stop_at : 0));
  if (stop_at) return;
  if (const std::string judgement = judge_polling(job); !judgement.empty()) end_in_deadlock(job, judgement);
}

Engine::Hooks engine_hooks(const Settings& settings) {
  const auto resume = [](Fiber& fiber) { switch_to_rank(fiber.owner); };
  const auto trace_and_resume = [](Fiber& fiber) {
    trace_resumption(fiber);
    switch_to_rank(fiber.owner);
  };
  return {.before_resume = settings.trace.empty() ? +resume : +trace_and_resume,
          .heartbeat = [] { on_heartbeat(job(), detail::run); },
          .prefetch_owner =
              [](int rank, int depth) {
                prefetch_variables(rank, depth);
                address_spaces().folding().prefetch_records(rank, depth);
              }};
}

void mention_loose_ends() {
  for (const std::string& text : {mpi::describe_unattended_collective(), mpi::describe_unreceived_messages()})
    if (!text.empty()) doubt(text + ". That is an error in MPI, and a real run may hang on it.");
}

void report_wait_for_outside() {
  flush_all_ranks();
  notice(
      describe_waits(job(),
                     "no rank can go on, unless a child or another program ends one of these waits. If none "
                     "will, that is a deadlock; the run waits until you end it."));
}

[[noreturn]] void run_ranks(mpi::Job& job, const Settings& settings) {
  const Seconds horizon = settings.stop_at.value_or(kInfinity);
  job.engine.set_hooks(with_sanitizer_hooks(engine_hooks(settings)));
  catch_ending_signals();
  // A debugger would stop at every signal.
  if (!under_debugger()) start_looking_in_on_ranks();
  if (!settings.record.empty()) start_recording();
  Engine::Outcome outcome = job.engine.run(horizon);
  for (leave_turns(); outcome == Engine::Outcome::Deadlock && wake_stalled_waiters(report_wait_for_outside);
       leave_turns())
    outcome = job.engine.run(horizon);
  if (outcome == Engine::Outcome::Stopped && !all_ranks_ended()) conclude("stopped", 0, horizon);
  if (outcome == Engine::Outcome::Deadlock) end_in_deadlock(job, "");
  if (exit_status_of_ranks() == 0) mention_loose_ends();
  conclude(a_rank_crashed() ? "aborted" : "finished", exit_status_of_ranks(), job.latest_clock());
}

[[noreturn]] void set_up_and_run(Run& run, RunSpec& spec) {
  Settings& settings = run.settings = std::move(spec.settings);
  run.platform = std::move(spec.platform);
  restore_environment(settings);
  load_stack_walker();
  mpi::Job& job = build_machine(settings, run.platform, std::move(spec.host_of_rank), std::move(spec.rules));
  detail::job = &job;
  start_metering();
  on_new_abi = use_rules_of_library;
  follow_announced_abi();
  adapt_to_program(settings, spec);
  start_observers(job, settings);
  take_over_libc(settings);
  settings.privatize = give_ranks_their_variables(job, settings.privatize);
  // A debugger would stop at every signal.
  if (job.platform.node.limits_memory() && !under_debugger()) start_watching_traffic();
  if (settings.compute == ComputeMode::Measure) measure_ranks(job);
  prepare_commands(first_command, settings, measure_in_company);
  spawn_ranks(job, settings, live_as_rank);
  run_ranks(job, settings);
}

}  // namespace

void emulate(MainFunction main, char** arguments, RunSpec& spec) {
  const EmulatorScope scope;
  detail::on_simulator_thread = true;
  std::size_t count = 0;
  while (arguments[count]) ++count;
  first_command = {main, {arguments, count}};
  try {
    set_up_and_run(detail::run, spec);
  } catch (const InputError& error) {
    fail(kStatusBadInput, error.what());
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  } catch (const std::bad_alloc&) {
    fail(kStatusFailure,
         "the host is out of memory.\nUse fewer ranks, or fold large allocations with --fold-above.");
  }
}

}  // namespace emu::shim
