// exit() and the handlers that it runs, for each rank.
#pragma once

namespace emu::shim {

// Runs the running rank's handlers, the latest first.
void run_exit_handlers(int status);

// err(), error() and the like reach exit() without passing through ours.
void catch_exits_inside_libc();

}  // namespace emu::shim
