#pragma once

#include <string>

#include "libemu/mpi/job.h"

namespace emu::shim {

// Call it between fibers, every few thousand switches. Empty unless the ranks have done nothing but poll for
// so long that we take it for a deadlock; then it says why.
std::string judge_polling(const mpi::Job& job);

}  // namespace emu::shim
