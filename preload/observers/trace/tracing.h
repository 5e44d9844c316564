// `--trace`: records what each rank does and each message, and writes the timeline at the end.
#pragma once

#include "launcher/settings.h"
#include "launcher/summary.h"
#include "libemu/analysis/findings.h"
#include "libemu/mpi/job.h"

namespace emu::shim {

// Before the ranks run. Both arguments must outlive the trace.
void start_tracing(mpi::Job& job, const Settings& settings);

// For a fiber that is about to go on.
void trace_resumption(const Fiber& fiber);

// The job has grown, and the new ranks are about to start.
void trace_new_ranks();

// Does nothing if there is no trace, or it has failed. Throws InputError if the file cannot be written.
void finish_trace(const Results& results, std::vector<analysis::Stay> critical_path);

}  // namespace emu::shim
