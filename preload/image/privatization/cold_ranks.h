// An interpreter's objects are too many to warm (core/warming.h), so after each wait it is charged for
// loading some of them again. That cannot be told from its work, but the user can be told when it may matter.
#pragma once

namespace emu::shim {

// For a program that loads MPI late, and whose computation is measured.
void watch_for_cold_ranks();

}  // namespace emu::shim
