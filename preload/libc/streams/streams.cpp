#include "preload/libc/streams/streams.h"

#include <unistd.h>

#include <utility>

#include "preload/core/per_rank.h"
#include "preload/image/privatization/rank_switch.h"
#include "preload/libc/streams/descriptors.h"
#include "preload/libc/streams/input_guard.h"
#include "preload/libc/streams/lines.h"
#include "preload/libc/streams/stdio_state.h"

namespace emu::shim {
namespace {

void close_streams_of_rank() {
  flush_open_files();
  write_unfinished_lines(current_rank());
  release_descriptors();
}

// A rank's FILEs, their descriptors and perhaps their buffers are in place only while it is the current one.
void flush_waiting_ranks(const mpi::Job& job) {
  const int running = current_rank();
  for (const mpi::Process& process : job.processes()) {
    if (process.main.finished || !has_used_stdio(process.rank)) continue;
    switch_to_rank(process.rank);
    flush_open_files();
  }
  switch_to_rank(running);
}

}  // namespace

void prepare_streams() {
  prepare_descriptors();
  prepare_stdio();
  at_rank_end(close_streams_of_rank);
}

void flush_all_ranks() {
  flush_open_files();
  static bool flushed = false;  // a switch may itself fail, and come back here
  if (!ranks_own_streams() || std::exchange(flushed, true)) return;
  if (!on_rank_thread()) flush_waiting_ranks(job());
  for (int rank = 0; rank < rank_count(); ++rank) write_unfinished_lines(rank);
}

void prepare_streams_for_child() {
  watch_reads_of_children();
  if (is_denied_input(STDIN_FILENO)) redirect_input_to_null();
}

bool real_stderr_is_terminal() { return isatty(real_descriptor(STDERR_FILENO)) != 0; }

}  // namespace emu::shim
