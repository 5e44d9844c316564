// A rank rings its own timers, when it comes back to its code or waits outside MPI. The engine only wakes it
// for the next one. So a periodic timer of a rank that is stuck in MPI does not keep a deadlock from being
// seen.
#include "preload/libc/time/timers.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <csignal>
#include <map>

#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/core/system_call.h"
#include "preload/libc/process/process.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/time/rank_time.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim {
namespace {

struct Timer {
  clockid_t clock = CLOCK_MONOTONIC;
  sigevent event{};
  int counter = -1;         // a timerfd is an eventfd, which is read alike
  Seconds due = kInfinity;  // on the rank's clock, less its sleeps if this one counts CPU time
  Seconds interval = 0;
  int overruns = 0;

  Seconds lag() const { return is_cpu_clock(clock) ? time_slept_by(current_rank()) : 0; }
};

enum class TimerFamily { Interval, Posix, Descriptor };
using TimerName = std::pair<TimerFamily, long>;

struct Timers : Event {
  Timers() : Event{[](Event& event) { interrupt_wait_of(static_cast<Timers&>(event).rank); }} {}

  std::map<TimerName, Timer> all;
  int rank = current_rank();
  long made = 0;
  Seconds next = kInfinity;
};

PerRank<Timers> timers;

void start_notified_thread(const sigevent& event) {
  const auto notify = [](void* copy) -> void* {
    const sigevent own = *std::unique_ptr<sigevent>(static_cast<sigevent*>(copy));
    own.sigev_notify_function(own.sigev_value);
    return nullptr;
  };
  const ApplicationScope scope;
  pthread_t thread;
  if (pthread_create(&thread, nullptr, notify, new sigevent(event)) == 0) pthread_detach(thread);
}

void ring(const TimerName& name, Timer& timer, std::uint64_t times) {
  timer.overruns = static_cast<int>(std::min<std::uint64_t>(times - 1, INT_MAX));
  if (timer.counter >= 0) {
    system_call(SYS_write, timer.counter, as_word(&times), sizeof times);
  } else if (timer.event.sigev_notify == SIGEV_THREAD) {
    start_notified_thread(timer.event);
  } else if (timer.event.sigev_notify != SIGEV_NONE) {
    siginfo_t details{.si_signo = timer.event.sigev_signo, .si_code = SI_TIMER};
    details.si_timerid = static_cast<int>(name.first == TimerFamily::Posix ? name.second : ~name.second);
    details.si_overrun = timer.overruns;
    details.si_value = timer.event.sigev_value;
    send_from_timer(details);
  }
}

Timer* find_timer(TimerFamily family, long number) {
  Timers* own = timers.find(current_rank());
  if (!own) return nullptr;
  const auto found = own->all.find({family, number});
  if (found == own->all.end()) return nullptr;
  return family != TimerFamily::Descriptor || kind_of(found->second.counter) == DescriptorKind::Timer
             ? &found->second
             : nullptr;
}

Timer& make_timer(TimerFamily family, long number, const Timer& timer) {
  static bool is_hooked = false;
  if (!std::exchange(is_hooked, true))
    at_rank_end([] {
      if (Timers* own = timers.find(current_rank())) {
        own->all.clear();
        job().engine.cancel(*own);
      }
    });
  return timers->all[{family, number}] = timer;
}

Timer& interval_timer(int which) {
  if (Timer* known = find_timer(TimerFamily::Interval, which)) return *known;
  const int signal = which == ITIMER_REAL ? SIGALRM : which == ITIMER_VIRTUAL ? SIGVTALRM : SIGPROF;
  return make_timer(TimerFamily::Interval, which,
                    {which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID,
                     {.sigev_signo = signal, .sigev_notify = SIGEV_SIGNAL}});
}

int refuse_timer() {
  errno = EINVAL;
  return -1;
}

// Either pointer may be null. On the program's side.
int exchange_setting(Timer* timer, const itimerspec* wanted, itimerspec* former, bool is_absolute = false) {
  if (!timer || (wanted && (!is_valid(&wanted->it_value) || !is_valid(&wanted->it_interval))))
    return refuse_timer();
  const itimerspec setting = wanted ? *wanted : itimerspec{};
  const bool arms = to_seconds(setting.it_value) > 0;
  const Seconds delay = is_absolute && arms ? std::max(0.0, time_until(timer->clock, setting.it_value))
                                            : to_seconds(setting.it_value);
  if (arms) {
    expect_signals();
    expect_meetings();
  }
  const EmulatorScope scope;
  ring_due_timers(false);
  const Seconds now = job().clock() - timer->lag();
  if (former)
    *former = {to_timespec(timer->interval),
               to_timespec(timer->due == kInfinity ? 0 : std::max(timer->due - now, 1e-6))};
  if (!wanted) return 0;
  timer->due = arms ? now + delay : kInfinity;
  timer->interval = to_seconds(setting.it_interval);
  if (std::uint64_t rings = 0; timer->counter >= 0 && Watch::of_descriptor(timer->counter, POLLIN).is_over())
    system_call(SYS_read, timer->counter, as_word(&rings), sizeof rings);
  ring_due_timers(false);
  return 0;
}

timespec as_timespec(const timeval& time) { return {time.tv_sec, time.tv_usec * 1000}; }

int exchange_interval_timer(int which, const itimerval* wanted, itimerval* former) {
  if (which < ITIMER_REAL || which > ITIMER_PROF) return refuse_timer();
  const itimerspec setting =
      wanted ? itimerspec{as_timespec(wanted->it_interval), as_timespec(wanted->it_value)} : itimerspec{};
  itimerspec before{};
  const int result = exchange_setting(&interval_timer(which), wanted ? &setting : nullptr, &before);
  if (former) *former = {to_timeval(before.it_interval), to_timeval(before.it_value)};
  return result;
}

Timer* posix_timer(timer_t id) { return find_timer(TimerFamily::Posix, reinterpret_cast<long>(id)); }

}  // namespace

void ring_due_timers(bool is_resting) {
  Timers* own = timers.find(current_rank());
  if (!own) return;
  Seconds next = kInfinity;
  for (auto& [name, timer] : own->all) {
    if (timer.due == kInfinity || !find_timer(name.first, name.second)) continue;
    if (const Seconds late = job().clock() - (timer.due + timer.lag()); late >= 0) {
      const double times = timer.interval > 0 ? 1 + std::floor(late / timer.interval) : 1;
      timer.due += timer.interval > 0 ? times * timer.interval : kInfinity;
      ring(name, timer, static_cast<std::uint64_t>(times));
    }
    if (!is_resting || !is_cpu_clock(timer.clock)) next = std::min(next, timer.due + timer.lag());
  }
  if (std::exchange(own->next, next) == next && own->pending()) return;
  next == kInfinity ? job().engine.cancel(*own)
                    : job().engine.schedule(*own, std::max(next, job().engine.now()));
}

Seconds next_ring_of_timers() {
  const Timers* own = timers.find(current_rank());
  return own ? own->next : kInfinity;
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT int setitimer(int which, const itimerval* timer, itimerval* former) noexcept {
  return become_actor() ? exchange_interval_timer(which, timer, former)
                        : EMU_REAL(setitimer)(which, timer, former);
}

EMU_EXPORT int getitimer(int which, itimerval* timer) noexcept {
  return become_actor() ? exchange_interval_timer(which, nullptr, timer) : EMU_REAL(getitimer)(which, timer);
}

EMU_EXPORT unsigned alarm(unsigned seconds) noexcept {
  if (!become_actor()) return EMU_REAL(alarm)(seconds);
  itimerval timer{{}, {seconds, 0}};
  exchange_interval_timer(ITIMER_REAL, &timer, &timer);
  const timeval left = timer.it_value;
  return left.tv_sec + (left.tv_usec >= (left.tv_sec == 0 ? 1 : 500'000));
}

EMU_EXPORT useconds_t ualarm(useconds_t first, useconds_t interval) noexcept {
  itimerval timer{{0, interval}, {0, first}}, former{};
  return setitimer(ITIMER_REAL, &timer, &former) != 0
             ? -1
             : former.it_value.tv_sec * 1'000'000 + former.it_value.tv_usec;
}

EMU_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* id) noexcept {
  if (!become_actor()) return EMU_REAL(timer_create)(clock, event, id);
  if (!is_simulated(clock)) return refuse_timer();
  const long number = timers->made++;
  *id = reinterpret_cast<timer_t>(number);
  make_timer(TimerFamily::Posix, number,
             {clock, event ? *event
                           : sigevent{.sigev_value = {.sival_ptr = *id},
                                      .sigev_signo = SIGALRM,
                                      .sigev_notify = SIGEV_SIGNAL}});
  return 0;
}

EMU_EXPORT int timer_settime(timer_t id, int flags, const itimerspec* timer, itimerspec* former) noexcept {
  if (!become_actor()) return EMU_REAL(timer_settime)(id, flags, timer, former);
  return exchange_setting(posix_timer(id), timer, former, (flags & TIMER_ABSTIME) != 0);
}

EMU_EXPORT int timer_gettime(timer_t id, itimerspec* timer) noexcept {
  return become_actor() ? exchange_setting(posix_timer(id), nullptr, timer)
                        : EMU_REAL(timer_gettime)(id, timer);
}

EMU_EXPORT int timer_getoverrun(timer_t id) noexcept {
  if (!become_actor()) return EMU_REAL(timer_getoverrun)(id);
  return posix_timer(id) ? posix_timer(id)->overruns : refuse_timer();
}

EMU_EXPORT int timer_delete(timer_t id) noexcept {
  if (!become_actor()) return EMU_REAL(timer_delete)(id);
  constexpr itimerspec kDisarmed{};
  const int result = exchange_setting(posix_timer(id), &kDisarmed, nullptr);
  timers->all.erase({TimerFamily::Posix, reinterpret_cast<long>(id)});
  return result;
}

EMU_EXPORT int timerfd_create(clockid_t clock, int flags) noexcept {
  if (!become_actor()) return EMU_REAL(timerfd_create)(clock, flags);
  if (!is_simulated(clock) || is_cpu_clock(clock)) return refuse_timer();
  const int counter = own_descriptor(EMU_REAL(eventfd)(0, flags), DescriptorKind::Timer);
  if (counter >= 0) make_timer(TimerFamily::Descriptor, counter, {.clock = clock, .counter = counter});
  return counter;
}

EMU_EXPORT int timerfd_settime(int descriptor, int flags, const itimerspec* timer,
                               itimerspec* former) noexcept {
  if (!become_actor()) return EMU_REAL(timerfd_settime)(descriptor, flags, timer, former);
  return exchange_setting(find_timer(TimerFamily::Descriptor, descriptor), timer, former,
                          (flags & TFD_TIMER_ABSTIME) != 0);
}

EMU_EXPORT int timerfd_gettime(int descriptor, itimerspec* timer) noexcept {
  if (!become_actor()) return EMU_REAL(timerfd_gettime)(descriptor, timer);
  return exchange_setting(find_timer(TimerFamily::Descriptor, descriptor), nullptr, timer);
}
