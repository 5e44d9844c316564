#include "preload/libc/threads/preemption.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/run.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/interruption.h"
#include "preload/libc/threads/lone_ticks.h"
#include "preload/libc/threads/ticks.h"
#include "preload/libc/threads/turns.h"
#include "preload/libc/waits/meetings.h"

extern "C" int __libc_allocate_rtsig(int lowest);

namespace emu::shim {
namespace {

int preemption_signal = 0;
int preemption_timer = -1;
bool is_holding_off = false;  // so that a call which blocks can end

// Each piece costs a switch and the caches, so they are coarse until some rank is seen to spin on memory.
Nanoseconds shortest_piece() { return job().spins_on_memory ? 50'000 : 250'000; }

void tick_in(Nanoseconds delay) {
  const itimerspec setting{{}, {delay / 1'000'000'000, delay % 1'000'000'000}};
  system_call(SYS_timer_settime, preemption_timer, 0, reinterpret_cast<long>(&setting));
}

void on_preemption_signal(int, siginfo_t*, void* interrupted) {
  // The timer cannot be set at each burst, as most are shorter than that would take. So it keeps ticking.
  constexpr Nanoseconds kLongestTick = 1'000'000;
  static Nanoseconds age_at_last_pause = 0;
  mcontext_t& context = static_cast<ucontext_t*>(interrupted)->uc_mcontext;
  is_holding_off = context.gregs[REG_RAX] == -EINTR;
  hide_interruption(context);
  // A shared library may hold a lock that the next rank would wait for.
  if (!in_application() || !detail::measuring ||
      is_shared_code(reinterpret_cast<void*>(context.gregs[REG_RIP])))
    return tick_in(is_holding_off ? 100 * kLongestTick : shortest_piece());

  const Nanoseconds age = burst_age();
  if (age < age_at_last_pause) age_at_last_pause = 0;
  const Nanoseconds left = age_at_last_pause + piece_at(age_at_last_pause) - age;
  const Seconds clock = job().clock() + simulated_time(static_cast<double>(age - age_at_last_pause));
  if (left > shortest_piece() / 4 && clock < driver.next_ring_of_timers())
    return tick_in(std::min(left, kLongestTick));
  age_at_last_pause = 0;
  tick_in(shortest_piece());
  unblock_signals_of(*static_cast<ucontext_t*>(interrupted));
  pause_burst([] {
    if (acting_thread) pass_turn();
    meet_within_burst();
  });
  age_at_last_pause = age;
  tick_in(std::min(piece_at(age), kLongestTick));
  if (detail::waiting_signals != 0) driver.deliver_waiting_signals();
}

}  // namespace

Nanoseconds piece_at(Nanoseconds age) {
  return std::max(shortest_piece(), age / (job().spins_on_memory ? 50 : 5));
}

void allow_preemption() { preemption_signal = __libc_allocate_rtsig(0); }

void resume_preemption() {
  if (std::exchange(is_holding_off, false)) tick_in(shortest_piece());
}

void keep_ranks_in_step() {
  look_in_sooner();
  if (preemption_signal <= 0 || preemption_timer >= 0) return;
  // Other ranks run inside the handler, so it must be on the rank's own stack. Until they do, it blocks the
  // tick: one that came at the same instant would see this handler, and never the call that it interrupted.
  struct sigaction action {};
  action.sa_sigaction = on_preemption_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  EMU_REAL(sigfillset)(&action.sa_mask);
  EMU_REAL(sigaction)(preemption_signal, &action, nullptr);
  sigevent event{.sigev_signo = preemption_signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = static_cast<pid_t>(system_call(SYS_getpid));
  if (system_call(SYS_timer_create, CLOCK_MONOTONIC, reinterpret_cast<long>(&event),
                  reinterpret_cast<long>(&preemption_timer)) == 0)
    tick_in(shortest_piece());
}

}  // namespace emu::shim
