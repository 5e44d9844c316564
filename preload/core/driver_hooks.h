// All that the lower layers ask of the higher ones. driver/hooks.cpp fills the table in.
//
// It is a constant, so it works before any constructor has run, and in a process that is not emulated.
#pragma once

#include <optional>
#include <string_view>

#include "libemu/base/quantities.h"

namespace emu::shim {

struct DriverHooks {
  // messages.h describes these. Only the first returns.
  void (*notice)(std::string_view message);
  void (*fail)(int status, std::string_view message);
  void (*abort_run)(int status, std::string_view message);
  void (*interrupt_run)(int status, std::string_view message);

  // Ends the run at that time, with the outcome "stopped".
  void (*stop_run)(Seconds time);

  // On the way back into a rank's code.
  void (*deliver_waiting_signals)();

  // Empty unless a signal waits for the running rank; then whether its handler makes a call fail with EINTR.
  std::optional<bool> (*waiting_signal_interrupts)();
  unsigned (*handlers_run)();

  // Of the running rank. CPU timers stand still while it rests.
  void (*ring_due_timers)(bool is_resting);
  Seconds (*next_ring_of_timers)();

  // libc/waits/meetings.h describes these.
  void (*meet_on_leaving_program)();
  void (*meet_on_return_to_program)();
  void (*keep_ranks_in_step)();

  // Whether the running rank has real threads; and, before it waits, lets those come to rest or adopts them.
  bool (*has_company)();
  void (*settle_threads)();

  // For a rank that ends with a failure: reports it if that is a crash, and says whether it was.
  bool (*report_if_crash)();
};

[[gnu::visibility("hidden")]] extern const DriverHooks driver;

}  // namespace emu::shim
