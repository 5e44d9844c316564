// All that the lower layers ask of the higher ones. driver/hooks.cpp fills the table in.
//
// It is a constant, so it works before any constructor has run, and in a process that is not emulated.
#pragma once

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

  // For a rank that ends with a failure: reports it if that is a crash, and says whether it was.
  bool (*report_if_crash)();
};

[[gnu::visibility("hidden")]] extern const DriverHooks driver;

}  // namespace emu::shim
