// The start and the end of a rank's threads.
#include "preload/libc/threads/threads.h"

#include <sys/syscall.h>
#include <threads.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/core/process_ids.h"
#include "preload/image/privatization/loader_calls.h"
#include "preload/image/programs/programs.h"
#include "preload/libc/process/exit_handlers.h"
#include "preload/libc/threads/adoption.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/cores.h"
#include "preload/libc/threads/keys.h"
#include "preload/libc/threads/parking.h"
#include "preload/libc/threads/thread_time.h"
#include "preload/libc/threads/ticks.h"
#include "preload/libc/threads/turns.h"

namespace emu::shim {
namespace {

// Its destructor runs however a thread ends, and after those of the thread's C++ objects.
pthread_key_t farewell_key;
pthread_t main_thread;

void leave_team(void*) {
  run_key_destructors();
  RankThread* thread = this_thread;
  Team& team = *thread->team;
  if (on_adopted_thread()) stop_acting();
  const std::lock_guard lock(team.mutex);
  if (detail::measuring && !team.takes_turns) team.ended_in_burst[thread->handle] = own_progress();
  if (thread->detached) EMU_REAL(pthread_detach)(thread->handle);
  this_thread = nullptr;
  detail::on_rank_thread = false;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  ++team.departures;
  team.threads.remove_if([&](const RankThread& other) { return &other == thread; });
}

void* run_thread(void* record) {
  RankThread& thread = *static_cast<RankThread*>(record);
  this_thread = &thread;
  detail::on_rank_thread = true;
  pthread_setspecific(farewell_key, &thread);
  pthread_getcpuclockid(pthread_self(), &thread.cpu_clock);
  if (thread.team->takes_turns) {
    await_adoption(thread);
  } else {
    // Wait until the creator has filled in the record.
    const std::lock_guard lock(thread.team->mutex);
    accept_parking(thread);
  }
  prepare_thread_for_program();
  if (thread.start) return thread.start(thread.argument);
  return reinterpret_cast<void*>(static_cast<std::intptr_t>(thread.c11_start(thread.argument)));
}

void prepare_for_first_thread() {
  static bool prepared = false;
  if (std::exchange(prepared, true)) return;
  EMU_REAL(pthread_key_create)(&farewell_key, leave_team);
  thread_hooks.become_actor = ask_for_adoption;
  thread_hooks.let_threads_come_to_rest = let_threads_come_to_rest;
  start_parking();
  start_timing_threads();
}

[[noreturn]] void stop_out_of_threads() {
  std::size_t count = 0;
  for (int rank = 0; rank < rank_count(); ++rank)
    if (const Team* team = teams.find(rank)) count += team->threads.size();
  fail(
      kStatusFailure,
      format(
          "rank {} cannot start a thread: the host gives no more than the {} that the ranks already have, or "
          "no stack of that size.\nUse fewer ranks or fewer threads for each (OMP_NUM_THREADS), or raise "
          "`ulimit -u`, `ulimit -v`, kernel.pid_max and vm.max_map_count.",
          current_rank(), count));
}

int create(pthread_t* handle, const pthread_attr_t* attributes, void* (*start)(void*),
           int (*c11_start)(void*), void* argument) {
  prepare_for_first_thread();
  // libc takes back the stack of a thread that we end only if we can join it.
  pthread_attr_t joinable;
  int detach_state = PTHREAD_CREATE_JOINABLE;
  if (attributes) {
    joinable = *attributes;
    pthread_attr_getdetachstate(attributes, &detach_state);
    pthread_attr_setdetachstate(&joinable, PTHREAD_CREATE_JOINABLE);
  }

  Team& team = *teams;
  before_starting_thread(team);
  std::unique_lock lock(team.mutex);
  RankThread& thread = team.threads.emplace_back();
  thread.team = &team;
  thread.start = start;
  thread.c11_start = c11_start;
  thread.argument = argument;
  thread.detached = detach_state == PTHREAD_CREATE_DETACHED;
  thread.progress = team.takes_turns ? 0 : own_progress();
  const int error = EMU_REAL(pthread_create)(handle, attributes ? &joinable : nullptr, run_thread, &thread);
  if (error == 0)
    thread.handle = *handle;
  else
    team.threads.pop_back();
  lock.unlock();
  if (error == EAGAIN) stop_out_of_threads();
  if (team.takes_turns && error == 0) adopt_new_thread(thread);
  // On its own core it would start at once, and be waiting when it is first needed.
  if (detail::measuring && !team.takes_turns) system_call(SYS_sched_yield);
  return error;
}

// A process whose main thread has left lives until its last thread ends.
[[noreturn]] void outlive_threads() {
  run_key_destructors();
  constexpr timespec kWhile{0, 1'000'000};
  while (rank_has_threads()) {
    if (takes_turns()) {
      const Watch departure = Watch::of_word(&teams->departures, teams->departures);
      const EmulatorScope scope;
      wait_for(departure);
    } else {
      system_call(SYS_nanosleep, reinterpret_cast<long>(&kWhile));
    }
  }
  exit_rank(0);
}

Team* own_team() { return in_rank() ? teams.find(current_rank()) : nullptr; }

}  // namespace

bool rank_has_threads() {
  Team* team = teams.find(current_rank());
  if (!team) return false;
  const std::lock_guard lock(team->mutex);
  return !team->threads.empty();
}

void prepare_threads() {
  main_thread = pthread_self();
  find_shared_code();
  after_loading(find_shared_code);
  choose_visible_core();
  catch_parking_signal();
  at_rank_end(end_threads);
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*start)(void*),
                              void* argument) noexcept {
  if (!called_by_rank(__builtin_return_address(0)))
    return EMU_REAL(pthread_create)(handle, attributes, start, argument);
  return create(handle, attributes, start, nullptr, argument);
}

EMU_EXPORT int pthread_join(pthread_t handle, void** result) {
  meet_other_threads();
  if (takes_turns()) expect_sleep(true);
  const int error = EMU_REAL(pthread_join)(handle, result);
  if (Team* team = timed_team(); team && error == 0) {
    ThreadTime time(*team);
    if (const auto ended = team->ended_in_burst.extract(handle))
      time.now = std::max(time.now, team->burst_start + ended.mapped());
  }
  return error;
}

// Garbage collectors and guards against recursion ask where the stack is.
EMU_EXPORT int pthread_getattr_np(pthread_t handle, pthread_attr_t* attributes) noexcept {
  if (!has_rank_state() || handle != main_thread) return EMU_REAL(pthread_getattr_np)(handle, attributes);
  const std::span<std::byte> stack = current_process().main.stack;
  pthread_attr_init(attributes);
  return pthread_attr_setstack(attributes, stack.data(), stack.size());
}

EMU_EXPORT int pthread_cancel(pthread_t handle) {
  return cancel_in_turn(handle) ? 0 : EMU_REAL(pthread_cancel)(handle);
}

EMU_EXPORT int pthread_kill(pthread_t handle, int signal) noexcept {
  return signal_in_turn(handle, signal) ? 0 : EMU_REAL(pthread_kill)(handle, signal);
}

EMU_EXPORT int pthread_detach(pthread_t handle) noexcept {
  if (Team* team = own_team()) {
    const std::lock_guard lock(team->mutex);
    const auto thread = std::ranges::find(team->threads, handle, &RankThread::handle);
    if (thread != team->threads.end()) return std::exchange(thread->detached, true) ? EINVAL : 0;
  }
  return EMU_REAL(pthread_detach)(handle);
}

EMU_EXPORT void pthread_exit(void* result) {
  if (in_application() && !on_adopted_thread()) outlive_threads();
  EMU_REAL(pthread_exit)(result);
  __builtin_unreachable();
}

EMU_EXPORT void thrd_exit(int result) {
  pthread_exit(reinterpret_cast<void*>(static_cast<std::intptr_t>(result)));
}

EMU_EXPORT int thrd_create(thrd_t* handle, thrd_start_t start, void* argument) {
  if (!called_by_rank(__builtin_return_address(0))) return EMU_REAL(thrd_create)(handle, start, argument);
  return create(handle, nullptr, nullptr, start, argument) == 0 ? thrd_success : thrd_error;
}

EMU_EXPORT int thrd_join(thrd_t handle, int* result) {
  void* value = nullptr;
  if (pthread_join(handle, &value) != 0) return thrd_error;
  if (result) *result = static_cast<int>(reinterpret_cast<std::intptr_t>(value));
  return thrd_success;
}

EMU_EXPORT int thrd_detach(thrd_t handle) { return pthread_detach(handle) == 0 ? thrd_success : thrd_error; }
