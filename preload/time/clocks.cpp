// The clocks that a rank reads are the simulated ones.
#include <sys/time.h>

#include <cmath>
#include <ctime>

#include "preload/launcher/settings.h"
#include "preload/runtime/real.h"
#include "preload/runtime/run.h"

namespace emu::shim {
namespace {

// A repeatable run must not depend on when it is made, so its calendar starts on 2020-01-01.
constexpr std::time_t kFixedEpoch = 1'577'836'800;

std::time_t epoch() {
  static const std::time_t start =
      settings().compute == ComputeMode::Ignore ? kFixedEpoch : EMU_REAL(time)(nullptr);
  return start;
}

timespec simulated_time(clockid_t clock) {
  const EmulatorScope scope;
  const Seconds now = job().read_clock();
  const bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
  const Seconds whole = std::floor(now);
  return {static_cast<std::time_t>(whole) + (is_calendar ? epoch() : 0),
          static_cast<long>((now - whole) * 1e9)};
}

}  // namespace
}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (!in_application()) return EMU_REAL(clock_gettime)(clock, time);
  *time = simulated_time(clock);
  return 0;
}

EMU_EXPORT int gettimeofday(timeval* time, void* zone) noexcept {
  const int result = EMU_REAL(gettimeofday)(time, zone);
  if (in_application()) {
    const timespec now = simulated_time(CLOCK_REALTIME);
    *time = {now.tv_sec, now.tv_nsec / 1000};
  }
  return result;
}

EMU_EXPORT std::time_t time(std::time_t* result) noexcept {
  if (!in_application()) return EMU_REAL(time)(result);
  const std::time_t now = simulated_time(CLOCK_REALTIME).tv_sec;
  if (result) *result = now;
  return now;
}
