// Wires what the lower layers ask for to those that can do it.
#include <string>

#include "preload/core/driver_hooks.h"
#include "preload/core/messages.h"
#include "preload/core/sides.h"
#include "preload/driver/ending.h"
#include "preload/libc/process/process.h"
#include "preload/libc/streams/streams.h"
#include "preload/libc/threads/adoption.h"
#include "preload/libc/threads/preemption.h"
#include "preload/libc/time/rank_time.h"
#include "preload/libc/time/timers.h"
#include "preload/libc/waits/meetings.h"
#include "preload/observers/diagnosis/crashes.h"

namespace emu::shim {
namespace {

void print_notice(std::string_view message) {
  erase_status_line();
  write_to_real_stderr("emurun: " + std::string(message) + "\n");
}

void end_without_results(int status, std::string_view message) {
  detail::side = detail::Side::Outside;
  flush_all_ranks();
  print_notice(message);
  if (status == kStatusBadInput) restore_earlier_summary();
  leave_process(status);
}

}  // namespace

constinit const DriverHooks driver{
    .notice = print_notice,
    .fail = end_without_results,
    .abort_run = [](int status, std::string_view message) { conclude_early("aborted", status, message); },
    .interrupt_run = [](int status,
                        std::string_view message) { conclude_early("interrupted", status, message); },
    .stop_run = [](Seconds time) { conclude("stopped", 0, time); },
    .deliver_waiting_signals = deliver_waiting_signals,
    .waiting_signal_interrupts = waiting_signal_interrupts,
    .handlers_run = handlers_run,
    .ring_due_timers = ring_due_timers,
    .next_ring_of_timers = next_ring_of_timers,
    .meet_on_leaving_program = meet_on_leaving_program,
    .meet_on_return_to_program = meet_on_return_to_program,
    .keep_ranks_in_step = keep_ranks_in_step,
    .has_company = has_company,
    .settle_threads = settle_threads,
    .report_if_crash = report_if_fortran_error,
};

}  // namespace emu::shim
