#include "preload/observers/diagnosis/progress.h"

#include <algorithm>

#include "libemu/base/format.h"
#include "launcher/summary.h"
#include "preload/core/host_usage.h"
#include "preload/core/run.h"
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

double reported = 0;
Mark first_mark;  // start-up would otherwise count as slow progress
Seconds next_line = 2;
Seconds next_sample = 0.2;
Bytes memory = 0;
bool line_is_showing = false;

double share_done() {
  const std::optional<Seconds> stop_at = settings().stop_at;
  return std::max(reported, stop_at && *stop_at > 0 ? job().engine.now() / *stop_at : 0);
}

std::string progress_line(Seconds host_time) {
  std::string line = format("{} simulated in {}, {} messages, {}", describe_duration(job().engine.now()),
                            describe_duration(host_time), job().traffic.messages, describe_size(memory));
  const double done = share_done();
  if (first_mark.done == 0 || done <= first_mark.done) return line;
  const Seconds left = (host_time - first_mark.host_time) * (1 - done) / (done - first_mark.done);
  return format("{}; {:.1f}% done, about {} left", line, 100 * done, describe_duration(left));
}

}  // namespace

void report_progress(double fraction) { reported = std::clamp(fraction, 0.0, 1.0); }

void show_progress() {
  const Seconds now = host_time_since_start();
  if (first_mark.done == 0 && now > 1) first_mark = {now, share_done()};
  if (now >= next_sample) {
    memory = current_memory();
    next_sample = now + std::max(0.2, (host_time_since_start() - now) / kShareForSampling);
  }
  if (now < next_line) return;

  if (real_stderr_is_terminal()) {
    // The cursor goes back to the margin, so that the program's next line overwrites this one.
    write_to_real_stderr("\033[Kemurun: " + progress_line(now) + "\r");
    line_is_showing = true;
    next_line = now + kTerminalPeriod;
  } else if (now >= kShortestLogPeriod) {
    notice(progress_line(now));
    next_line = now + std::clamp(now / 4, kShortestLogPeriod, kLongestLogPeriod);
  }
}

void erase_progress_line() {
  if (std::exchange(line_is_showing, false)) write_to_real_stderr("\033[K");
}

}  // namespace emu::shim
