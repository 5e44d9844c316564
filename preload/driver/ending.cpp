#include "preload/driver/ending.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"
#include "libemu/engine/context.h"
#include "libemu/mpi/coll/selection.h"
#include "preload/core/energy.h"
#include "preload/core/host_usage.h"
#include "preload/core/messages.h"
#include "preload/core/regions.h"
#include "preload/core/run.h"
#include "preload/driver/wrapped.h"
#include "preload/libc/process/outside_signals.h"
#include "preload/libc/resources/host_names.h"
#include "preload/libc/streams/input_guard.h"
#include "preload/libc/streams/streams.h"
#include "preload/observers/analysis/analysing.h"
#include "preload/observers/offline/recording.h"
#include "preload/observers/trace/tracing.h"

namespace emu::shim {
namespace {

struct EarlierSummary {
  std::string path, text;
};

const EarlierSummary* earlier_summary = nullptr;

void count_results(const mpi::Job& job, Results& results) {
  results.spawned_ranks = job.size() - settings().ranks;
  std::set<HostId> hosts;
  for (const mpi::Process& process : job.processes()) hosts.insert(process.host);
  results.hosts = static_cast<int>(hosts.size());
  results.messages = job.traffic.messages;
  results.bytes = job.traffic.bytes;
  const int last_slot = std::ranges::max_element(job.processes(), {}, &mpi::Process::slot)->slot;
  results.extent = {job.size(), last_slot + 1, job.traffic.largest};
  results.message_digest = job.traffic.digest;
  results.collectives = job.selection->calls();
  results.events = job.engine.counters().events;
  results.batched_messages = job.network.batched_transfers();
  const PacketCounts packets = job.network.packet_counts();
  results.packet_hops = packets.hops;
  results.dropped_packets = packets.drops;
  results.timeouts = packets.timeouts;
  results.switches = job.engine.counters().switches;
  results.peak_memory_bytes = peak_memory();
  results.cpu_seconds = host_cpu_time();
  results.wall_seconds = host_time_since_start();
}

void mention_losses(const mpi::Job& job, Results& results) {
  const Seconds timeout = job.platform.network.packets.retransmission_timeout;
  if (results.timeouts > 0)
    notice(format("switches dropped {} packets, and senders ran into {} timeouts of {} or more.",
                  results.dropped_packets, results.timeouts, describe_duration(timeout)));
  const std::optional<Overflow> overflow = job.network.overflow();
  results.is_lower_bound = overflow.has_value();
  if (overflow)
    doubt(format(
        "the time is only a lower bound: this network drops packets, and from {:.3g} s on more come to '{}' "
        "than its buffer holds. A loss may cost {}. To simulate that, add --network packet.",
        overflow->time, overflow->link, describe_duration(timeout)));
}

void check_stdout() {
  if (const int error = error_of_stdout(); error != 0 && error != EPIPE)
    throw InputError(
        format("some of the program's standard output is lost: {}.\nSend it where there is room.",
               std::strerror(error)));
}

void settle_recording(const Run& run) {
  if (run.settings.record.empty()) return;
  if (run.results.outcome == "finished" || (!run_was_interrupted() && !has_earlier_recording()))
    return keep_recording();
  discard_recording();
  notice(format("nothing is recorded in {}, since only a whole run can be replayed.", run.settings.record));
}

// The summary comes before what takes long, in case SIGKILL follows.
[[noreturn]] void write_results(Run& run) {
  Results& results = run.results;
  // One output's failure must not cost the others.
  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const InputError& error) {
      if (results.exit_status == 0) results.exit_status = kStatusBadInput;
      notice(error.what());
    }
  };
  const auto summarize = [&] {
    if (!run.settings.summary.empty()) write_summary(results, run.settings, run.platform);
  };

  flush_all_ranks();
  count_results(job(), results);
  mention_losses(job(), results);
  count_energy(results);
  notice(closing_line(results) + describe_errors(run.platform.errors, results.extent));
  if (run_was_interrupted()) doubt("that time covers only the part that ran: it is no prediction.");
  count_regions(results);
  std::vector<analysis::Stay> critical_path = finish_analysis(results);
  note_unseen_reads();
  if (input_at(run.settings.summary)) restore_earlier_summary();
  const std::size_t warnings_of_run = results.warnings.size();
  const int status_of_run = results.exit_status;
  bool has_summary = true;
  try {
    summarize();
  } catch (const InputError&) {
    has_summary = false;
  }
  stop_watchdog();  // the heap and the streams have proved usable

  attempt(check_stdout);
  attempt([&] { settle_recording(run); });
  for (const auto step : run.closing_steps) attempt(step);
  attempt([&] { finish_trace(results, std::move(critical_path)); });
  // The trace has given back the room of its events by now.
  if (!has_summary || results.exit_status != status_of_run || results.warnings.size() != warnings_of_run)
    attempt(summarize);
  leave_process(results.exit_status);
}

}  // namespace

void keep_earlier_summary(const std::string& path, const std::string& text) {
  earlier_summary = new EarlierSummary{path, text};
}

void restore_earlier_summary() {
  if (earlier_summary) restore_summary(earlier_summary->path, earlier_summary->text);
}

void conclude(const char* outcome, int status, Seconds simulated) {
  Results& results = detail::run.results;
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
  emu_switch_context(
      &detail::run, [](void* run) -> SavedContext { write_results(*static_cast<Run*>(run)); }, &left, &own);
  __builtin_unreachable();
}

void conclude_early(const char* outcome, int status, std::string_view message) {
  detail::side = detail::Side::Emulator;
  hold_ending_signals();
  flush_all_ranks();
  if (!message.empty()) notice(message);
  const Engine& engine = job().engine;
  conclude(outcome, status, engine.current() ? engine.current()->clock : engine.now());
}

void leave_process(int status) {
  detail::side = detail::Side::Outside;
  flush_all_ranks();
  discard_recording();
  remove_things_of_other_hosts();
  tell_wrapped_ranks(status);
  die_if_signalled();
  _exit(status);
}

}  // namespace emu::shim
