#include "preload/libc/threads/ticks.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "libemu/base/format.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/libc/threads/blocked_call.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/parking.h"
#include "preload/libc/threads/preemption.h"
#include "preload/libc/threads/spins.h"
#include "preload/libc/threads/turns.h"

namespace emu::shim {
namespace {

// From the timer to the handler. Any more is taken for time off the CPU.
constexpr Nanoseconds kLongestDelivery = 20'000;
constexpr int kStepsInTrial = 384;
constexpr int kStepsInLongTrial = 4096;
constexpr unsigned kTicksBetweenLongTrials = 32;

// Under `--compute ignore`, how much CPU time a thread may use at one instant while others wait. After the
// first it lets them run, and after the second its time counts.
struct Patience {
  Nanoseconds before_yielding, before_counting;
};
constexpr Patience kPatienceWithTightLoop{20'000'000, 1'000'000'000};
constexpr Patience kPatienceWithOtherCode{1'000'000'000, 20'000'000'000};

std::atomic<bool> is_ticking = false;
Nanoseconds last_delay = 0;
Nanoseconds due_at = 0;  // on the host's clock, if bursts are measured
Nanoseconds cpu_at_last_tick = 0;

int make_timer() {
  sigevent event{.sigev_signo = parking_signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = static_cast<pid_t>(system_call(SYS_getpid));
  int timer = -1;
  if (system_call(SYS_timer_create, CLOCK_MONOTONIC, reinterpret_cast<long>(&event),
                  reinterpret_cast<long>(&timer)) != 0)
    fail(kStatusFailure,
         "the host gives no timer, which emurun needs to see ranks wait.\nRaise `ulimit -i`.");
  return timer;
}

// A spin that cannot be proved sees its end up to a piece too late.
Nanoseconds piece_of_thread_at(Nanoseconds age) {
  const Nanoseconds usual = piece_at(age);
  return acting_thread->is_in_tight_loop ? std::min(usual, std::max<Nanoseconds>(100'000, age / 100)) : usual;
}

Nanoseconds usual_tick() {
  return std::min(piece_of_thread_at(acting_thread->age_at_last_tick), kSlowestTick);
}

Nanoseconds slower_tick() { return std::min(2 * last_delay, usual_tick()); }

// Whether any could act at an earlier time than the running one has reached.
bool others_may_act() {
  return std::ranges::any_of(current_turns().members, [](const ActingThread& member) {
    const bool only_watches = member.watch && member.actor->suspended && member.deadline == kInfinity;
    return &member != acting_thread && !member.actor->finished && !only_watches;
  });
}

bool has_children() {
  siginfo_t unused;
  return EMU_REAL(waitid)(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// What runs outside the simulation takes no simulated time, so it is waited for in real time.
bool waits_for_outsider(const BlockedCall& call) {
  if (const int id = call.joined_thread(); id > 0) {
    const auto is_it = [&](const ActingThread& member) { return member.thread && member.thread->id == id; };
    if (std::ranges::any_of(current_turns().members, is_it)) return false;
    const long process = system_call(SYS_getpid);
    return id != process && system_call(SYS_tgkill, process, id, 0) == 0;
  }
  if (call.watch.descriptors.empty() || acting_thread->has_waited_for_child_in_vain || !has_children())
    return false;
  constexpr int kPatienceWithChild = 2000;
  acting_thread->has_waited_for_child_in_vain = !call.watch.becomes_ready_in(kPatienceWithChild);
  return !acting_thread->has_waited_for_child_in_vain;
}

void wait_in_simulated_time(const BlockedCall& call, const void* place) {
  if (detail::measuring) excuse_from_burst(kCostOfFallingAsleep);
  const EmulatorScope scope(place);
  Seconds deadline = kInfinity;
  if (const std::optional<Seconds> left = call.time_left())
    deadline = acting_thread->deadline != kInfinity ? acting_thread->deadline : job().clock() + *left;
  const Seconds outer = std::exchange(acting_thread->deadline, deadline);
  wait_for(call.watch, deadline) ? call.go_on() : call.time_out();
  acting_thread->deadline = outer;
}

void spin_in_simulated_time(const Watch& watch, const void* place) {
  job().spins_on_memory = true;
  // It began at some time since the last tick.
  if (detail::measuring)
    excuse_from_burst(std::clamp<Nanoseconds>(burst_age() - acting_thread->age_at_last_tick, 0, last_delay) /
                      2);
  const EmulatorScope scope(place);
  wait_for(watch);
}

void let_others_catch_up() {
  ActingThread& self = *acting_thread;
  const Nanoseconds age = self.age_at_last_tick = burst_age();
  const Nanoseconds piece = piece_of_thread_at(self.age_at_last_pause);
  const bool is_due = age - self.age_at_last_pause > piece - piece / 4 && others_may_act();
  if (!is_due && !any_watch_is_over()) return;
  pause_burst(pass_turn);
  // Unlike the first reading, this has no time in it that the host gave to others.
  self.age_at_last_tick = self.age_at_last_pause = burst_age();
}

// It may be in a spin that cannot be proved, which would never end unless time passes.
void end_standstill(Nanoseconds cpu_used) {
  static bool has_counted = false;
  const Patience patience = acting_thread->is_in_tight_loop ? kPatienceWithTightLoop : kPatienceWithOtherCode;
  ActingThread& self = *acting_thread;
  if (self.cpu_at_standstill < patience.before_yielding || !(others_may_act() || self.may_spin_for_rank))
    return;
  const EmulatorScope scope;
  const bool is_known_way = has_counted && self.is_in_tight_loop;
  if (self.cpu_at_standstill > patience.before_counting || is_known_way) {
    if (!std::exchange(has_counted, true))
      doubt(
          format("a thread of rank {} runs on and on while another waits, and may be spinning until that one "
                 "is done. So the time of such loops counts, in spite of --compute ignore.",
                 current_rank()));
    job().engine.advance(1e-9 * static_cast<Seconds>(cpu_used));
    self.standstill = job().clock();
  }
  pass_turn();
}

// The signal may have come in the middle of a first call through EMU_REAL.
Nanoseconds raw_time(clockid_t clock) {
  timespec time{};
  system_call(SYS_clock_gettime, clock, reinterpret_cast<long>(&time));
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

Nanoseconds count_standstill(Nanoseconds cpu) {
  const Nanoseconds used = std::min(cpu - std::exchange(cpu_at_last_tick, cpu), 2 * kSlowestTick);
  ActingThread& self = *acting_thread;
  const bool has_moved = std::exchange(self.standstill, job().clock()) != job().clock();
  self.cpu_at_standstill = has_moved ? 0 : self.cpu_at_standstill + used;
  return used;
}

// One tick that has come in the program's own code.
class Visit {
 public:
  explicit Visit(ucontext_t& interrupted) : interrupted_(interrupted) {
    if (!detail::measuring) return;
    const Nanoseconds delivery = std::clamp<Nanoseconds>(read_host_clock() - due_at, 0, kLongestDelivery);
    cpu_excused_until_ -= delivery;
  }

  void pay() {
    mcontext_t& context = interrupted_.uc_mcontext;
    const Nanoseconds cpu_used = detail::measuring ? 0 : count_standstill(cpu_excused_until_);
    if (const std::optional<BlockedCall> call = BlockedCall::in(context)) {
      if (waits_for_outsider(*call)) return leave(kSlowestTick);
      let_others_run([&] { wait_in_simulated_time(*call, place_); });
      leave(kQuickestTick);
      return heed_cancellation();
    }
    // A shared library may hold a lock that the next rank would wait for.
    if (is_shared_code(place_)) return leave(context.gregs[REG_RAX] == -EINTR ? 10 * kSlowestTick : 0);
    if (current_turns().actors.size() == 1) return leave(kSlowestTick);

    const Spin spin = try_for_spin();
    if (spin.kind == Spin::Kind::Proved)
      let_others_run([&] { spin_in_simulated_time(spin.watch, place_); });
    else
      let_others_run([&] { detail::measuring ? let_others_catch_up() : end_standstill(cpu_used); });
    leave(spin.kind == Spin::Kind::Proved ? kQuickestTick : 0);
    heed_cancellation();
  }

 private:
  // Trials take at most a quarter of the host's time.
  Spin try_for_spin() {
    static unsigned trials = 0;
    static Nanoseconds next_trial = 0;
    const Nanoseconds began = raw_time(CLOCK_THREAD_CPUTIME_ID);
    if (began < next_trial && acting_thread->is_in_tight_loop) return {};
    unblock_signals();
    detail::side = detail::Side::Emulator;
    const int steps = ++trials % kTicksBetweenLongTrials == 0 ? kStepsInLongTrial : kStepsInTrial;
    Spin spin = look_for_spin(interrupted_.uc_mcontext, steps);
    detail::side = detail::Side::Application;
    acting_thread->is_in_tight_loop = spin.kind == Spin::Kind::Possible;
    acting_thread->may_spin_for_rank = acting_thread->is_in_tight_loop && spin.reads_shared_memory;
    next_trial = began + 4 * (raw_time(CLOCK_THREAD_CPUTIME_ID) - began);
    return spin;
  }

  template <typename Step>
  void let_others_run(Step step) {
    unblock_signals();
    excuse_own_time();
    step();
    cpu_excused_until_ = raw_time(CLOCK_THREAD_CPUTIME_ID);
  }

  void unblock_signals() {
    if (!std::exchange(has_unblocked_, true)) unblock_signals_of(interrupted_);
  }

  void excuse_own_time() const {
    if (detail::measuring) leave_out_of_burst(raw_time(CLOCK_THREAD_CPUTIME_ID) - cpu_excused_until_);
  }

  // With 0, ticks go back to their usual length.
  void leave(Nanoseconds next_tick) const {
    next_tick_in(next_tick != 0 ? next_tick : slower_tick());
    excuse_own_time();
    errno = programs_errno_;
    cpu_at_last_tick = raw_time(CLOCK_THREAD_CPUTIME_ID);
  }

  ucontext_t& interrupted_;
  const void* place_ = reinterpret_cast<const void*>(interrupted_.uc_mcontext.gregs[REG_RIP]);
  int programs_errno_ = errno;
  Nanoseconds cpu_excused_until_ = raw_time(CLOCK_THREAD_CPUTIME_ID);
  bool has_unblocked_ = false;
};

}  // namespace

void next_tick_in(Nanoseconds delay) {
  static const int timer = make_timer();
  const itimerspec setting{{}, {delay / 1'000'000'000, delay % 1'000'000'000}};
  last_delay = delay;
  if (detail::measuring) due_at = read_host_clock() + delay;
  is_ticking = delay <= kSlowestTick;
  system_call(SYS_timer_settime, timer, 0, reinterpret_cast<long>(&setting));
}

void keep_ticking() {
  if (!is_ticking) next_tick_in(usual_tick());
}

Nanoseconds last_tick() { return last_delay; }

void expect_sleep(bool is_likely) {
  if (!acting_thread) return is_likely ? next_tick_in(kQuickestTick) : void();
  if (is_likely || last_delay < usual_tick()) next_tick_in(is_likely ? kQuickestTick : usual_tick());
}

bool on_tick(ucontext_t& interrupted) {
  is_ticking = false;
  if (!acting_thread) return false;
  if (!detail::run.results.outcome.empty()) return true;
  in_application() ? Visit(interrupted).pay() : next_tick_in(slower_tick());
  return true;
}

void unblock_signals_of(const ucontext_t& interrupted) {
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, reinterpret_cast<long>(&interrupted.uc_sigmask), 0,
              sizeof(unsigned long));
}

}  // namespace emu::shim
