// Wires the analysis of a run to the program's calls. A JSON trace has one too.
#pragma once

#include <vector>

#include "launcher/settings.h"
#include "launcher/summary.h"
#include "libemu/analysis/findings.h"
#include "libemu/mpi/job.h"

namespace emu::shim {

bool wants_analysis(const Settings& settings);

// After any other observer of the ranks has started.
void start_analysis(mpi::Job& job, const Settings& settings);

// Puts it into the results, if the run has finished or was stopped as asked. Returns the critical path.
std::vector<analysis::Stay> finish_analysis(Results& results);

}  // namespace emu::shim
