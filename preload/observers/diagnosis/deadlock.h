#pragma once

#include <string>
#include <string_view>

#include "libemu/mpi/job.h"

namespace emu::shim {

// Who waits for whom, on one screen. No rank may be running, and no message in flight.
std::string describe_waits(const mpi::Job& job, std::string_view headline);

// `judgement` is empty if we are sure; otherwise it gives our reasons.
void report_deadlock(const mpi::Job& job, std::string_view judgement);

}  // namespace emu::shim
