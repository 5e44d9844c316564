// exit() and the handlers that it runs, for each rank.
#pragma once

namespace emu::shim {

// What exit() means for the running rank: its handlers, the latest first, and its destructors run. It is
// called as application code.
[[noreturn]] void exit_rank(int status);

// err(), error() and the like reach exit() without passing through ours.
void catch_exits_inside_libc();

}  // namespace emu::shim
