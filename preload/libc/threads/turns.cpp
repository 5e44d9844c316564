#include "preload/libc/threads/turns.h"

#include <algorithm>
#include <csignal>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/libc/threads/team.h"
#include "preload/libc/threads/ticks.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim {
namespace {

// Nobody tells a spin that another rank has written, so it looks again after this share of its wait.
constexpr double kSpinPrecision = 1.0 / 128;
constexpr Seconds kShortestSpin = 1e-6;

constexpr mpi::Call kWaitForThread{"a wait for another thread", mpi::Call::Kind::Blocking};
constexpr mpi::Call kWaitForDescriptor{"a wait for a descriptor", mpi::Call::Kind::Blocking};
constexpr mpi::Call kWaitForSignal{"a wait for a signal", mpi::Call::Kind::Blocking};
constexpr mpi::Call kSpin{"a spin on memory", mpi::Call::Kind::Blocking};

void (*usual_resumption)(Fiber&) = nullptr;
std::uint64_t waits_begun = 0;

Turns* turns_of(int rank) { return static_cast<Turns*>(job().process(rank).main.threads); }

void resume_actor(Fiber& fiber) {
  // The hooks of a switch deal with the main threads' state.
  set_thread_pointer(main_thread_pointer);
  usual_resumption(fiber);
  const auto& actor = static_cast<mpi::Actor&>(fiber);
  auto* turns = static_cast<Turns*>(actor.threads);
  acting_thread = turns ? &turns->members[actor.number] : nullptr;
  if (!turns) return;
  turns->resumes();
  keep_ticking();
  set_thread_pointer(acting_thread->pointer);
}

void note_whether_threads_act(int rank) {
  detail::threads_are_actors = turns_of(rank) != nullptr;
  detail::update_duties();
}

void keep_pace_if_ahead(Turns& turns) {
  if (turns.actors.size() > 1 && job().clock() > job().engine.now()) turns.keep_pace();
}

void on_leaving_program() {
  if (!acting_thread) return;
  Turns& turns = current_turns();
  const bool has_released = release_watchers();
  keep_pace_if_ahead(turns);
  // Otherwise a thread that takes a lock again at once would never let another have it.
  if (has_released) turns.keep_pace();
  if (!current_actor().idle.changes_nothing()) turns.alert_pollers();
}

void on_return_to_program() {
  if (!acting_thread) return;
  Seconds& rank_progressed_at = current_process().main.progressed_at;
  rank_progressed_at = std::max(rank_progressed_at, current_actor().progressed_at);
  keep_pace_if_ahead(current_turns());
  if (detail::measuring) acting_thread->is_in_tight_loop = false;
  acting_thread->age_at_last_pause = acting_thread->age_at_last_tick = 0;
  if (!acting_thread->is_cancelled) return;
  // One that would be cancelled at once must not be so from here.
  int type = PTHREAD_CANCEL_DEFERRED;
  pthread_setcanceltype(type, &type);
  if (type == PTHREAD_CANCEL_DEFERRED) heed_cancellation();
  pthread_setcanceltype(type, nullptr);
}

void prepare_for_first_turns() {
  if (main_thread_pointer) return;
  main_thread_pointer = thread_pointer();
  Engine::Hooks hooks = job().engine.hooks();
  usual_resumption = std::exchange(hooks.before_resume, resume_actor);
  job().engine.set_hooks(hooks);
  add_switch_hook({.enter = note_whether_threads_act});
  thread_hooks.left_program = on_leaving_program;
  thread_hooks.returns_to_program = on_return_to_program;
  // libc unwinds a cancelled thread through our frames, which fails unless our own unwinder has run before.
  try {
    throw std::exception();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

bool can_be_released(const ActingThread* watcher) {
  return watcher->actor->suspended && watcher->watch->is_over();
}

const mpi::Call& name_of_wait(const Watch& watch) {
  if (watch.is_spin) return kSpin;
  if (watch.awaits_signal) return kWaitForSignal;
  return watch.cells.empty() ? kWaitForDescriptor : kWaitForThread;
}

ActingThread* acting_thread_with(pthread_t handle) {
  if (!acting_thread) return nullptr;
  for (ActingThread& member : current_turns().members)
    if (member.thread && member.thread->handle == handle) return &member;
  return nullptr;
}

}  // namespace

Turns& begin_turns() {
  prepare_for_first_turns();
  auto& turns = *new Turns(job());
  ActingThread& main = turns.members.emplace_back();
  main.actor = &current_process().main;
  main.actor->threads = &turns;
  main.pointer = main_thread_pointer;
  turns.actors.push_back(main.actor);
  acting_thread = &main;
  note_whether_threads_act(current_rank());
  keep_ticking();
  return turns;
}

void add_to_turns(Turns& turns, RankThread& thread, Seconds clock) {
  const auto has_ended = [](const ActingThread& member) { return member.actor->finished; };
  const std::size_t number = std::ranges::find_if(turns.members, has_ended) - turns.members.begin();
  if (number == turns.members.size()) turns.members.emplace_back();
  ActingThread& member = turns.members[number];
  member = {.actor = &member.own_actor, .thread = &thread, .pointer = thread.pointer};
  mpi::Actor& actor = member.own_actor;
  actor.clock = clock;
  actor.owner = current_rank();
  actor.number = number;
  actor.threads = &turns;
  actor.is_outside = true;
  turns.actors.push_back(&actor);
  if (job().causes) job().causes->starts(actor);
  job().engine.take_over(actor, thread.context);
}

bool release_watchers() {
  bool any = false;
  for (const ActingThread* watcher : current_turns().watchers) {
    if (!can_be_released(watcher)) continue;
    watcher->actor->clock = std::max(watcher->actor->clock, acting_thread->actor->clock);
    // That thread may just have ended, and so is not the running one.
    if (job().causes) job().causes->leaves_mark(watcher->actor, *acting_thread->actor);
    job().engine.wake(*watcher->actor);
    any = true;
  }
  return any;
}

bool any_watch_is_over() { return std::ranges::any_of(current_turns().watchers, can_be_released); }

void pass_turn() {
  release_watchers();
  current_turns().keep_pace();
  current_turns().alert_pollers();
}

bool wait_for(const Watch& watch, Seconds deadline) {
  ActingThread& self = *acting_thread;
  mpi::Actor& actor = *self.actor;
  current_turns().alert_holders();
  const mpi::Call* const last_call = std::exchange(actor.last_call, &name_of_wait(watch));
  self.watch = &watch;
  // So that other ranks and the world outside can end it too.
  const Awaited awaited{*actor.last_call, watch, partner_behind(watch), deadline};
  const Waiter waiter(awaited);
  if (self.seniority == 0) self.seniority = ++waits_begun;
  std::vector<const ActingThread*>& watchers = current_turns().watchers;
  watchers.insert(std::ranges::upper_bound(watchers, self.seniority, {}, &ActingThread::seniority), &self);
  self.standstill = -1;
  const Seconds began = actor.clock;
  const auto is_over = [&] {
    return watch.is_over() || self.is_cancelled || (watch.awaits_signal && self.is_signalled) ||
           (watch.is_spin && actor.clock > began && driver.waiting_signal_interrupts());
  };
  while (!is_over() && actor.clock < deadline) {
    const Seconds waited = actor.clock - began;
    const bool looks_again = watch.is_spin && waited < mpi::IdleLoop::kForever;
    const Seconds pause = looks_again ? std::max(kShortestSpin, waited * kSpinPrecision) : kInfinity;
    current_turns().wait_for_others(std::min(deadline, actor.clock + pause));
  }
  const bool is_in_time = is_over();
  self.watch = nullptr;
  std::erase(watchers, &self);
  self.is_signalled &= !watch.awaits_signal;
  actor.last_call = last_call;
  return is_in_time;
}

void leave_turns() {
  if (main_thread_pointer) set_thread_pointer(main_thread_pointer);
  acting_thread = nullptr;
}

// libc would send a signal to the real thread, so each cancels itself.
void heed_cancellation() {
  if (!on_adopted_thread() || !std::exchange(acting_thread->is_cancelled, false)) return;
  // Before glibc 2.34, that signal also serves a thread that cancels itself at once.
  int type = PTHREAD_CANCEL_DEFERRED;
  pthread_setcanceltype(type, &type);
  EMU_REAL(pthread_cancel)(pthread_self());
  if (type == PTHREAD_CANCEL_ASYNCHRONOUS) pthread_testcancel();
  pthread_setcanceltype(type, nullptr);
}

bool cancel_in_turn(pthread_t handle) {
  if (handle == pthread_self() || !takes_turns()) return false;
  const EmulatorScope scope;
  ActingThread* member = acting_thread_with(handle);
  if (!member) return false;
  member->is_cancelled = true;
  if (member->is_sleeping) member->actor->clock = std::min(member->actor->clock, job().clock());
  if (member->is_sleeping || member->watch) job().engine.wake(*member->actor);
  return true;
}

bool signal_in_turn(pthread_t handle, int signal) {
  if (signal <= 0 || signal >= NSIG || !takes_turns()) return false;
  meet_other_threads();
  ActingThread* member = acting_thread_with(handle);
  if (!member) return false;
  raise(signal);
  const EmulatorScope scope;
  member->is_signalled = member->watch && member->watch->awaits_signal;
  if (member->is_signalled) job().engine.wake(*member->actor);
  return true;
}

}  // namespace emu::shim
