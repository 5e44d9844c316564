// A timer would fire on the host's clock, in whichever rank was running. Disarming one is harmless.
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <ctime>

#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/sides.h"
#include "preload/libc/threads/parking.h"

using namespace emu::shim;

namespace {

void refuse_if(bool arms, const char* function) {
  if (!arms || !in_rank()) return;
  const auto stop = on_rank_thread() ? abort_from_thread : abort_run;
  stop(kStatusFailure, emu::format("rank {} calls {}, which is not supported: timers do not run in simulated "
                                   "time.\nTurn the program's timer off; --stop-at can limit the run.",
                                   current_rank(), function));
}

bool arms(const itimerspec* timer) {
  return timer && (timer->it_value.tv_sec != 0 || timer->it_value.tv_nsec != 0);
}

}  // namespace

EMU_EXPORT unsigned alarm(unsigned seconds) noexcept {
  refuse_if(seconds != 0, "alarm");
  return EMU_REAL(alarm)(seconds);
}

EMU_EXPORT useconds_t ualarm(useconds_t first, useconds_t interval) noexcept {
  refuse_if(first != 0, "ualarm");
  return EMU_REAL(ualarm)(first, interval);
}

EMU_EXPORT int setitimer(int which, const itimerval* timer, itimerval* old) noexcept {
  refuse_if(timer && timerisset(&timer->it_value), "setitimer");
  return EMU_REAL(setitimer)(which, timer, old);
}

EMU_EXPORT int timer_settime(timer_t id, int flags, const itimerspec* timer, itimerspec* old) noexcept {
  refuse_if(arms(timer), "timer_settime");
  return EMU_REAL(timer_settime)(id, flags, timer, old);
}

EMU_EXPORT int timerfd_settime(int descriptor, int flags, const itimerspec* timer, itimerspec* old) noexcept {
  refuse_if(arms(timer), "timerfd_settime");
  return EMU_REAL(timerfd_settime)(descriptor, flags, timer, old);
}
