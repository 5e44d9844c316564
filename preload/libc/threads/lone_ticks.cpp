#include "preload/libc/threads/lone_ticks.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "libemu/base/format.h"
#include "preload/core/measure.h"
#include "preload/core/ranks.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/libc/resources/shared_memory.h"
#include "preload/libc/threads/blocked_call.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/interruption.h"
#include "preload/libc/threads/preemption.h"
#include "preload/libc/threads/spins.h"
#include "preload/libc/threads/team.h"
#include "preload/libc/threads/ticks.h"
#include "preload/libc/threads/turns.h"
#include "preload/libc/waits/channels.h"
#include "preload/libc/waits/waiting.h"

extern "C" void _pthread_cleanup_push(_pthread_cleanup_buffer*, void (*)(void*), void*);
extern "C" void _pthread_cleanup_pop(_pthread_cleanup_buffer*, int);

namespace emu::shim {
namespace {

constexpr Nanoseconds kIdleTick = 100'000'000;
constexpr int kStepsInLoneTrial = 1024;
// Under `--compute ignore`, how long a rank with a timer may run at one instant before its time counts.
constexpr Nanoseconds kPatienceWithTimer = 1'000'000'000;

struct ExpectedSleep {
  const mpi::Call* call = nullptr;
  Seconds deadline = kInfinity;
};

// Where the last tick found the program.
struct Sighting {
  const mpi::Actor* actor = nullptr;
  greg_t stack_pointer = 0;
  std::uint64_t departures = 0;
  Seconds clock = 0;  // unless ranks meet: a burst is then charged in pieces

  bool operator==(const Sighting&) const = default;
};

bool looks_in = false;
ExpectedSleep expected_sleep;
Sighting last_sighting;
Nanoseconds time_in_place = 0;
Nanoseconds time_at_next_trial = 0;

void tick_again() {
  if (looks_in || ranks_meet())
    next_tick_in(std::min(2 * last_tick(), ranks_meet() ? kSlowestTick : kIdleTick));
}

// libc chains its clean-up handlers on the thread, which all ranks share.
_pthread_cleanup_buffer* exchange_clean_ups(_pthread_cleanup_buffer* chain) {
  _pthread_cleanup_buffer link{};
  _pthread_cleanup_push(&link, nullptr, nullptr);
  _pthread_cleanup_buffer* const former = std::exchange(link.__prev, chain);
  _pthread_cleanup_pop(&link, 0);
  return former;
}

// Runs `step` in an EmulatorScope, within the handler.
template <typename Step>
void leave_program_for(const ucontext_t& interrupted, Nanoseconds excused, Step step) {
  const int programs_errno = errno;
  const ExpectedSleep expected = std::exchange(expected_sleep, {});
  _pthread_cleanup_buffer* const clean_ups = exchange_clean_ups(nullptr);
  unblock_signals_of(interrupted);
  if (detail::measuring) excuse_from_burst(excused);
  {
    const EmulatorScope scope(std::bit_cast<const void*>(interrupted.uc_mcontext.gregs[REG_RIP]));
    step();
  }
  exchange_clean_ups(clean_ups);
  expected_sleep = expected;
  last_sighting = {};
  next_tick_in(kQuickestTick);
  errno = programs_errno;
}

bool wait_in_call(const ucontext_t& interrupted, const BlockedCall& call) {
  Awaited awaited{expected_sleep.call ? *expected_sleep.call : call.name(), call.watch,
                  partner_behind(call.watch)};
  const bool is_on_private_word = !call.watch.cells.empty() && !is_shared_memory(call.watch.cells[0].address);
  if (call.watch.awaits_signal || is_on_private_word) awaited.partner = Partner::Outsider;
  // Its own threads may end it, and are adopted if they cannot.
  if (awaited.partner == Partner::Outsider && driver.has_company()) return false;
  if (is_on_private_word && !has_started_children() && call.joined_thread() == 0)
    awaited.partner = Partner::Ranks;
  const std::optional<Seconds> left = call.time_left();
  // Such a timeout is by the host's clock, and not the program's doing.
  if (left && !expected_sleep.call) return false;
  if (left) awaited.deadline = expected_sleep.deadline;
  leave_program_for(interrupted, kCostOfFallingAsleep, [&] {
    const Ending ending = await_in_scope(awaited);
    if (ending == Ending::Over) call.go_on();
    if (ending == Ending::TimedOut) call.time_out();
    if (ending == Ending::Interrupted) call.return_with(-EINTR);
  });
  return true;
}

// A child may itself be waiting for a rank.
void wait_for_child(ucontext_t& interrupted) {
  const greg_t* registers = interrupted.uc_mcontext.gregs;
  const auto child = static_cast<pid_t>(registers[REG_RDI]);
  const int events = WEXITED | (static_cast<int>(registers[REG_RDX]) & (WUNTRACED | WCONTINUED));
  Awaited awaited{.call = EMU_WAIT_CALL("a wait for a child"), .partner = Partner::Outsider};
  awaited.attempt = [=] {
    siginfo_t report{};
    return waitid(P_PID, child, &report, events | WNOHANG | WNOWAIT) != 0 || report.si_pid != 0;
  };
  leave_program_for(interrupted, 0, [&] {
    if (await_in_scope(awaited) == Ending::Interrupted) complete_system_call(interrupted.uc_mcontext, -EINTR);
  });
}

bool wait_in_kernel(ucontext_t& interrupted) {
  mcontext_t& context = interrupted.uc_mcontext;
  if (const std::optional<BlockedCall> call = BlockedCall::in(context))
    return wait_in_call(interrupted, *call);
  const long number = call_to_restart(context);
  const auto first = static_cast<int>(context.gregs[REG_RDI]);
  if (number == SYS_wait4 && first > 0 && !driver.has_company()) {
    wait_for_child(interrupted);
    return true;
  }
  const auto* path = std::bit_cast<const char*>(context.gregs[REG_RSI]);
  const auto flags = static_cast<int>(context.gregs[REG_RDX]);
  if (number != SYS_openat || (flags & O_NONBLOCK) != 0 || (flags & O_ACCMODE) == O_RDWR ||
      !is_fifo(first, path))
    return false;
  leave_program_for(interrupted, kCostOfFallingAsleep, [&] {
    if (const long result = open_fifo(first, path, flags); result != -ERESTART)
      complete_system_call(context, result);
  });
  return true;
}

Spin try_for_spin(const ucontext_t& interrupted) {
  const int programs_errno = errno;
  const Nanoseconds began = cpu_time_of_thread();
  unblock_signals_of(interrupted);
  detail::side = detail::Side::Emulator;
  Spin spin = look_for_spin(interrupted.uc_mcontext, kStepsInLoneTrial);
  detail::side = detail::Side::Application;
  if (detail::measuring) leave_out_of_burst(cpu_time_of_thread() - began);
  errno = programs_errno;
  return spin;
}

void wait_in_spin(const ucontext_t& interrupted, const Watch& watch) {
  // The pieces of a burst have been charged as the wait that they were.
  const bool was_unforeseen = !ranks_meet() && detail::measuring;
  job().spins_on_memory = true;
  leave_program_for(interrupted, was_unforeseen ? time_in_place + last_tick() : 0, [&] {
    Awaited awaited{EMU_WAIT_CALL("a spin on memory"), watch};
    await_in_scope(awaited);
    if (was_unforeseen)
      doubt_once(
          format("a rank spins on memory that is not known to be shared. Up to {:g} s of its work before "
                 "that may be missing.",
                 2e-9 * kIdleTick));
  });
}

// A loop that cannot be proved to wait would never end unless time passes.
void count_standstill(const ucontext_t& interrupted, Nanoseconds duration) {
  leave_program_for(interrupted, 0, [&] {
    doubt_once(
        "a rank runs on and on, and may be spinning until another rank or a timer ends that. So the time of "
        "such "
        "loops counts, in spite of --compute ignore.");
    job().engine.advance(1e-9 * static_cast<Seconds>(duration));
    job().pause();
  });
}

bool look_at_loop(const ucontext_t& interrupted, Nanoseconds since_last_tick) {
  const greg_t* registers = interrupted.uc_mcontext.gregs;
  const bool has_timer = driver.next_ring_of_timers() != kInfinity;
  const Sighting sighting{&current_actor(), has_timer ? 0 : registers[REG_RSP], departures_from_program(),
                          ranks_meet() ? 0 : job().clock()};
  if (std::exchange(last_sighting, sighting) != sighting) {
    time_in_place = time_at_next_trial = 0;
    return false;
  }
  time_in_place += since_last_tick;
  // A shared library may hold a lock that the next rank would wait for.
  if (is_shared_code(std::bit_cast<const void*>(registers[REG_RIP])) || time_in_place < time_at_next_trial)
    return false;
  time_at_next_trial = time_in_place + time_in_place / 4;
  if (company_of_rank && company_of_rank() == Company::Busy) return false;

  const Spin spin = try_for_spin(interrupted);
  if (spin.kind == Spin::Kind::Proved) {
    wait_in_spin(interrupted, spin.watch);
    return true;
  }
  static bool counts_time = false;
  const bool may_wait_for_rank = spin.kind == Spin::Kind::Possible && spin.reads_shared_memory;
  const Nanoseconds patience = counts_time         ? kSlowestTick
                               : may_wait_for_rank ? 20 * kSlowestTick
                                                   : kPatienceWithTimer;
  if (detail::measuring || !(may_wait_for_rank || has_timer) || time_in_place < patience) return false;
  counts_time = true;
  count_standstill(interrupted, kSlowestTick);
  return true;
}

}  // namespace

void start_looking_in_on_ranks() {
  // Valgrind cannot follow the steps of a trial, and its profiler loses track at signals.
  const auto is_of_valgrind = [](const LoadedObject& object) {
    return object.path.find("/vgpreload_") != std::string::npos;
  };
  if (std::ranges::any_of(loaded_objects(), is_of_valgrind)) return;
  looks_in = true;
  next_tick_in(kIdleTick);
}

void look_in_sooner() {
  if (looks_in && last_tick() > kSlowestTick) next_tick_in(kSlowestTick);
}

bool look_in_on_rank(ucontext_t& interrupted) {
  if (!detail::run.results.outcome.empty()) return true;
  const Nanoseconds since_last_tick = last_tick();
  tick_again();
  if (!in_application() || TeamMutex::is_held || current_actor().is_helper) return false;
  if (!is_shared_code(std::bit_cast<const void*>(interrupted.uc_mcontext.gregs[REG_RIP])))
    resume_preemption();
  return wait_in_kernel(interrupted) || look_at_loop(interrupted, since_last_tick);
}

LikelySleep::LikelySleep(const mpi::Call& call, Seconds deadline) {
  acting_thread ? static_cast<void>(acting_thread->deadline = deadline)
                : static_cast<void>(expected_sleep = {&call, deadline});
  expect_sleep(true);
}

LikelySleep::~LikelySleep() {
  if (acting_thread) acting_thread->deadline = kInfinity;
  expected_sleep = {};
}

NoTicks::NoTicks(Seconds timeout) : applies_(looks_in && timeout > 0 && in_application() && !acting_thread) {
  if (applies_) next_tick_in(kIdleTick + static_cast<Nanoseconds>(1e9 * std::min(timeout, 1e9)));
}

NoTicks::~NoTicks() {
  if (applies_) tick_again();
}

}  // namespace emu::shim
