#include "preload/observers/diagnosis/progress.h"

#include <algorithm>

#include "launcher/summary.h"
#include "libemu/base/format.h"
#include "preload/core/host_usage.h"
#include "preload/core/messages.h"
#include "preload/libc/streams/streams.h"

namespace emu::shim {
namespace {

constexpr Seconds kTerminalPeriod = 1;
constexpr Seconds kShortestLogPeriod = 10;
constexpr Seconds kLongestLogPeriod = 300;
constexpr double kShareForSampling = 0.005;

struct Mark {
  Seconds host_time = 0;
  double done = 0;
};

Mark first_mark;  // start-up would otherwise count as slow progress
Seconds next_line = 2;
Seconds next_sample = 0.2;
Bytes memory = 0;

std::string progress_line(const mpi::Job& job, Seconds host_time, double done) {
  // Ranks run ahead of the engine, whose clock stays at 0 until each has had its first turn.
  const Seconds reached = std::max(job.engine.now(), job.latest_clock());
  const std::string state = reached > 0 ? describe_duration(reached) + " simulated in" : "starting for";
  std::string line = format("{} {}, {} messages, {}", state, describe_duration(host_time),
                            job.traffic.messages, describe_size(memory));
  if (first_mark.done == 0 || done <= first_mark.done) return line;
  const Seconds left = (host_time - first_mark.host_time) * (1 - done) / (done - first_mark.done);
  return format("{}; {:.1f}% done, about {} left", line, 100 * done, describe_duration(left));
}

}  // namespace

void show_progress(const mpi::Job& job, double done) {
  const Seconds now = host_time_since_start();
  if (first_mark.done == 0 && now > 1) first_mark = {now, done};
  if (now >= next_sample) {
    memory = current_memory();
    next_sample = now + std::max(0.2, (host_time_since_start() - now) / kShareForSampling);
  }
  if (now < next_line) return;

  if (real_stderr_is_terminal()) {
    show_status_line("emurun: " + progress_line(job, now, done));
    next_line = now + kTerminalPeriod;
  } else if (now >= kShortestLogPeriod) {
    notice(progress_line(job, now, done));
    next_line = now + std::clamp(now / 4, kShortestLogPeriod, kLongestLogPeriod);
  }
}

}  // namespace emu::shim
