// Wires what the lower layers ask for to those that can do it.
#include <string>

#include "preload/core/driver_hooks.h"
#include "preload/core/messages.h"
#include "preload/core/sides.h"
#include "preload/driver/ending.h"
#include "preload/libc/process/process.h"
#include "preload/libc/streams/streams.h"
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
    .report_if_crash = report_if_fortran_error,
};

}  // namespace emu::shim
