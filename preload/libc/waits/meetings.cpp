#include "preload/libc/waits/meetings.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>

#include "preload/core/adopted_threads.h"
#include "preload/core/measure.h"
#include "preload/core/per_rank.h"
#include "preload/libc/waits/waiters.h"

namespace emu::shim {
namespace {

// How far a rank's own code may start ahead of the world, once ranks meet; and how early a write may be seen
// before.
constexpr Seconds kLeadWhileMeeting = 1e-5;
constexpr Seconds kLeadOfWrites = 1e-2;
// About that of a system call.
constexpr Seconds kCostOfQuestion = 1e-6;
// A change that follows a look so closely is taken to depend on it.
constexpr Seconds kLifeOfLook = 1e-3;
constexpr int kRepeatsBeforePolling = 16;
constexpr int kRepeatsBeforeAdoption = 256;

struct Questions {
  std::array<std::uint64_t, 8> recent{};
  std::uint64_t last = 0;
  Seconds last_at = 0;
  std::size_t asked = 0;
  int repeats = 0;
  std::uint64_t messages = 0;  // the actor's digest of them
};

PerRank<Questions> questions;
PerRank<double> writes_in_order;
std::uint64_t departures = 0;
std::uint64_t deeds = 0;
// The engine's own clock stays behind while nothing else happens.
Seconds caught_up_at = 0;

Seconds lead_of(Seconds clock) { return clock - std::max(job().engine.now(), caught_up_at); }

Seconds time_in_burst() {
  return job().clock() + (detail::measuring ? simulated_time(static_cast<double>(burst_age())) : 0);
}

bool may_pause() { return !current_actor().is_helper && !job().backlog; }

void pause_actor() {
  job().pause();
  caught_up_at = job().clock();
}

// How often in a row nothing new has been asked or sent.
int count_repeats(Questions& own, std::uint64_t digest, std::uint64_t messages) {
  const bool has_sent = std::exchange(own.messages, messages) != messages;
  const bool is_new = std::ranges::count(own.recent, digest) == 0;
  own.last = digest;
  if (is_new) own.recent[own.asked++ % own.recent.size()] = digest;
  return own.repeats = is_new || has_sent ? 0 : std::min(own.repeats + 1, kRepeatsBeforeAdoption);
}

// No other rank runs for as long as a real thread polls and the main one waits for it.
void adopt_if_polling(std::uint64_t digest) {
  static thread_local Questions of_thread;
  if (rank_count() > 1 && count_repeats(of_thread, digest, 0) == kRepeatsBeforeAdoption) become_actor();
}

}  // namespace

void expect_meetings() {
  if (std::exchange(detail::ranks_meet, true)) return;
  const int programs_errno = errno;
  detail::update_duties();
  driver.keep_ranks_in_step();
  errno = programs_errno;
}

void let_world_catch_up() {
  if (!in_application() || rank_count() == 1 || !may_pause()) return;
  const int programs_errno = errno;
  {
    const EmulatorScope scope;
    pause_actor();
  }
  ++deeds;
  errno = programs_errno;
}

void let_world_catch_up_if_far_behind() {
  if (!in_application()) return;
  const Seconds allowed =
      ranks_meet() ? kLeadWhileMeeting : std::min(kLeadWhileMeeting * (*writes_in_order + 1), kLeadOfWrites);
  if (lead_of(time_in_burst()) > allowed) {
    ++*writes_in_order;
    let_world_catch_up();
  }
  ++deeds;
}

bool after_question(const mpi::Call& call, std::uint64_t digest) {
  if (on_rank_thread()) adopt_if_polling(digest);
  if (!in_application() || !may_pause()) return false;
  questions->last_at = time_in_burst();
  const bool is_followed = current_actor().idle.is_in_proof();
  const bool is_polling = count_repeats(*questions, digest, current_actor().digest) >= kRepeatsBeforePolling;
  if (!is_polling && !is_followed) return false;
  const int programs_errno = errno;
  {
    const EmulatorScope scope;
    current_actor().last_call = &call;
    // A turn that is being followed is not timed.
    job().after_look_outside(detail::measuring && !is_followed ? 0 : kCostOfQuestion);
    if (current_actor().idle.is_idle()) expect_meetings();
  }
  errno = programs_errno;
  return true;
}

std::uint64_t digest_of_question(const char* path, std::uint64_t answer) {
  return std::hash<std::string_view>()(path ? path : "") * 31 + answer;
}

bool has_just_looked_at(const char* path) {
  const Questions* own = in_application() ? questions.find(current_rank()) : nullptr;
  if (!own || time_in_burst() - own->last_at > kLifeOfLook) return false;
  return own->last == digest_of_question(path, 0) || own->last == digest_of_question(path, -1);
}

void meet_on_leaving_program() {
  const int programs_errno = errno;
  ++departures;
  wake_those_whose_watch_is_over();
  errno = programs_errno;
}

void meet_on_return_to_program() {
  if (!may_pause()) return;
  const int programs_errno = errno;
  if (lead_of(job().clock()) > kLeadWhileMeeting) pause_actor();
  driver.ring_due_timers(false);
  errno = programs_errno;
}

void meet_within_burst() {
  const int programs_errno = errno;
  if (ranks_meet()) wake_those_whose_watch_is_over();
  pause_actor();
  driver.ring_due_timers(false);
  errno = programs_errno;
}

std::uint64_t deeds_of_ranks() { return deeds; }

std::uint64_t departures_from_program() { return departures; }

}  // namespace emu::shim
