// emurun speaks on standard error; standard output belongs to the application.
#include <unistd.h>

#include <cstdio>

#include "preload/runtime/progress.h"
#include "preload/runtime/run.h"

namespace emu::shim {

void notice(std::string_view message) {
  erase_progress_line();
  dprintf(STDERR_FILENO, "emurun: %.*s\n", static_cast<int>(message.size()), message.data());
}

void fail(int status, std::string_view message) {
  detail::side = detail::Side::Outside;
  std::fflush(nullptr);
  notice(message);
  leave_process(status);
}

}  // namespace emu::shim
