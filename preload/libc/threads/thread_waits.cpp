#include "preload/libc/threads/thread_waits.h"

#include <algorithm>

namespace emu::shim::waits {
namespace {

constexpr std::size_t kMostHoldsKept = 1024;
constexpr std::size_t kMostSignalsKept = 1 << 16;
// A runtime whose threads have a core each spins, and is through a barrier in about this time.
constexpr Nanoseconds kBarrierCost = 500;
// Going to sleep in the kernel and being woken.
constexpr Nanoseconds kLongestCostOfSleep = 50'000;

using Hold = MeetingPlace::Hold;
using Holder = MeetingPlace::Holder;

// The first time, from `wanted` on, at which the lock is free for so long. A thread that the host ran later
// may well have come earlier, and then fits into a gap.
Nanoseconds first_gap(const std::vector<Hold>& holds, Nanoseconds wanted, Nanoseconds length) {
  for (auto next = std::ranges::upper_bound(holds, wanted, {}, &Hold::until);
       next != holds.end() && next->from < wanted + length; ++next)
    wanted = next->until;
  return wanted;
}

void add_hold(std::vector<Hold>& holds, Hold hold) {
  const auto next = std::ranges::lower_bound(holds, hold.from, {}, &Hold::from);
  if (next != holds.begin() && std::prev(next)->until == hold.from)
    std::prev(next)->until = hold.until;
  else
    holds.insert(next, hold);
  if (holds.size() > 2 * kMostHoldsKept) holds.erase(holds.begin(), holds.begin() + kMostHoldsKept);
}

}  // namespace

Arrival arrive(Team& team, const void* lock) {
  ThreadTime time(team);
  time.is_about_to_wait = !lock;
  if (!lock || !team.takes_turns || !acting_thread) return {time.now};
  // The runtime would spin for milliseconds before it sleeps.
  MeetingPlace& place = time.place(lock);
  ++place.waiters;
  while (place.is_held && place.last_holder != pthread_self() && !acting_thread->is_cancelled) {
    wait_for(Watch::of_word(&place.is_held, place.is_held));
    if (job().clock() > job().engine.now()) current_turns().keep_pace();
  }
  --place.waiters;
  place.is_held = true;
  place.last_holder = pthread_self();
  return {time.now};
}

void took_lock(Team& team, const void* lock, const Arrival* arrival, bool is_shared) {
  ThreadTime time(team);
  MeetingPlace& place = time.place(lock);
  if (team.takes_turns) {
    place.is_held = true;
    place.last_holder = pthread_self();
    time.now = first_gap(place.holds, time.now, 1);
    return;
  }
  if (arrival) time.now = arrival->time;
  const auto own = std::ranges::find(place.holders, pthread_self(), &Holder::thread);
  if (!is_shared && own != place.holders.end()) {
    ++own->depth;
    return;
  }
  time.now = first_gap(place.holds, time.now, 1);
  if (!is_shared) place.holders.push_back({pthread_self(), time.now});
}

void release_lock(Team& team, const void* lock) {
  ThreadTime time(team);
  MeetingPlace& place = time.place(lock);
  place.is_held = false;
  if (place.holders.empty() || team.takes_turns) return;
  auto holder = std::ranges::find(place.holders, pthread_self(), &Holder::thread);
  if (holder == place.holders.end()) holder = place.holders.begin();  // it unlocks for another thread
  if (--holder->depth > 0) return;
  const Nanoseconds length = std::max<Nanoseconds>(time.now - holder->since, 1);
  time.now = first_gap(place.holds, holder->since, length) + length;
  place.holders.erase(holder);
  add_hold(place.holds, {time.now - length, time.now});
}

// A thread may come to the next barrier before another has woken from this one, hence the generations.
Arrival reach_barrier(Team& team, const void* barrier) {
  ThreadTime time(team);
  time.is_about_to_wait = true;
  MeetingPlace& place = time.place(barrier);
  Nanoseconds& latest = place.latest[place.generation % 2];
  latest = std::max(latest, time.now);
  ++place.waiters;
  return {time.now, place.generation};
}

void leave_barrier(Team& team, const void* barrier, Arrival arrival, bool may_have_worked) {
  ThreadTime time(team);
  MeetingPlace& place = time.place(barrier);
  --place.waiters;
  if (place.generation == arrival.generation) ++place.generation;
  Nanoseconds& latest = place.latest[arrival.generation % 2];
  if (may_have_worked && time.now - arrival.time > kLongestCostOfSleep) latest = std::max(latest, time.now);
  time.now = latest + kBarrierCost;
}

void signal_one(Team& team, const void* address, bool is_kept) {
  const ThreadTime time(team);
  MeetingPlace& place = time.place(address);
  if (place.signals.size() < (is_kept ? kMostSignalsKept : place.waiters)) place.signals.push_back(time.now);
}

void signal_all(Team& team, const void* address) {
  const ThreadTime time(team);
  MeetingPlace& place = time.place(address);
  place.latest[0] = time.now;
  ++place.generation;
}

Arrival await_signal(Team& team, const void* address) {
  ThreadTime time(team);
  time.is_about_to_wait = true;
  MeetingPlace& place = time.place(address);
  ++place.waiters;
  return {time.now, place.generation};
}

void end_wait_for_signal(Team& team, const void* address, Arrival arrival, bool was_signalled) {
  const int error = errno;
  {
    ThreadTime time(team);
    MeetingPlace& place = time.place(address);
    --place.waiters;
    time.now = arrival.time;
    if (was_signalled && place.generation != arrival.generation)
      time.now = std::max(time.now, place.latest[0]);
    if (was_signalled && !place.signals.empty()) {
      time.now = std::max(time.now, place.signals.front());
      place.signals.erase(place.signals.begin());
    }
  }
  errno = error;
}

}  // namespace emu::shim::waits
