// emurun speaks on standard error; standard output belongs to the application.

#include "preload/observers/diagnosis/progress.h"
#include "preload/core/run.h"
#include "preload/libc/streams/streams.h"

namespace emu::shim {

void notice(std::string_view message) {
  erase_progress_line();
  write_to_real_stderr("emurun: " + std::string(message) + "\n");
}

void fail(int status, std::string_view message) {
  detail::side = detail::Side::Outside;
  flush_all_ranks();
  notice(message);
  leave_process(status);
}

}  // namespace emu::shim
