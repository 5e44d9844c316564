#include "preload/libc/waits/waiting.h"
#include "libemu/mpi/meter.h"
#include "preload/core/ranks.h"

#include <unistd.h>

#include <algorithm>

#include "launcher/descendants.h"
#include "preload/core/host_usage.h"
#include "preload/core/observer.h"
#include "preload/core/per_rank.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/resources/shared_memory.h"

namespace emu::shim {
namespace {

// What nobody announces is looked at again after this share of the wait so far.
constexpr double kPrecisionOfLooks = 1.0 / 128;
constexpr Seconds kShortestLook = 1e-6;

struct Resting {
  std::atomic<Seconds> slept = 0;
  bool is_interruptible = false;
};

PerRank<Resting> resting;
std::size_t pending_looks = 0;

bool is_main_thread() { return &current_actor() == &current_process().main; }

bool is_settled(Awaited& awaited) { return awaited.attempt ? awaited.attempt() : awaited.watch.is_over(); }

// Over stands for none. Signals go to the main thread.
Ending ending_by_signal(bool is_resting) {
  if (!is_main_thread()) return Ending::Over;
  driver.ring_due_timers(is_resting);
  const std::optional<bool> interrupts = driver.waiting_signal_interrupts();
  return !interrupts ? Ending::Over : *interrupts ? Ending::Interrupted : Ending::Restart;
}

// Until a wake-up, or at the latest until `end`.
void suspend_actor(Seconds end, bool is_resting) {
  mpi::Actor& actor = current_actor();
  const Seconds began = actor.clock;
  const mpi::Meter::Stretch asleep(job().meter, &mpi::Meter::sleeping);
  const bool was_outside = std::exchange(actor.is_outside, true);
  if (is_main_thread()) resting->is_interruptible = true;
  end == kInfinity ? job().engine.suspend() : job().engine.suspend_until(end);
  actor.is_outside = was_outside;
  if (!is_main_thread()) return;
  resting->is_interruptible = false;
  if (is_resting) count_as_slept(actor.clock - began);
}

bool is_for_child(const Awaited& awaited) {
  return awaited.partner == Partner::Outsider && awaited.deadline == kInfinity && has_started_children();
}

bool needs_looks(const Awaited& awaited) {
  const auto is_announced = [](const MemoryCell& cell) { return is_shared_memory(cell.address); };
  // A spin also reads private memory, and a mapped file may be written from another host.
  return awaited.may_end_unseen || awaited.watch.is_spin || is_for_child(awaited) ||
         (awaited.attempt && awaited.partner != Partner::Ranks) ||
         !std::ranges::all_of(awaited.watch.cells, is_announced);
}

bool any_descendant_works() {
  return std::ranges::any_of(descendants(), [](pid_t process) {
    const char state = state_of(process);
    return state == 'R' || state == 'D';
  });
}

// No simulated time passes, unless the wait runs into a deadline or a timer. False if it is not settled. An
// outsider may itself be waiting for a rank, so it gets only so long while nothing is at work.
bool wait_for_outsider(Awaited& awaited) {
  constexpr Seconds kBetweenLooksAtChildren = 0.1;
  const Seconds began = host_time_since_start();
  const Seconds longest = std::min(awaited.deadline, driver.next_ring_of_timers()) - job().clock();
  const bool is_for_input = std::ranges::count(awaited.watch.descriptors, STDIN_FILENO, &pollfd::fd) > 0;
  const Seconds patience = is_for_input || awaited.deadline != kInfinity ? kInfinity
                           : longest != kInfinity                        ? 60
                                                                         : 2;
  for (Seconds now = began, busy_at = began, looked_at = began;
       now - began < longest && now - busy_at < patience; now = host_time_since_start()) {
    if (ending_by_signal(true) != Ending::Over) return false;
    awaited.watch.becomes_ready_in(std::clamp(static_cast<int>(100 * (now - began)), 1, 20));
    if (is_settled(awaited)) return true;
    if (now - looked_at < kBetweenLooksAtChildren) continue;
    // One that polls is at work now and then, so work makes up for only a little idling.
    if (any_descendant_works()) busy_at = std::min(now, busy_at + 1.1 * (now - looked_at));
    looked_at = now;
  }
  return false;
}

// A child that waits for a rank needs real time to notice what that has done, or the world would run on
// meanwhile.
class TimeForChild {
 public:
  bool settles(Awaited& awaited) {
    if (std::exchange(deeds_, deeds_of_ranks()) == deeds_of_ranks()) return false;
    const Seconds began = host_time_since_start();
    const Seconds share = left_ / 10;
    left_ -= share;
    while (share > kShortestShare && host_time_since_start() - began < share) {
      awaited.watch.becomes_ready_in(1);
      if (is_settled(awaited)) return true;
    }
    return false;
  }

 private:
  static constexpr Seconds kShortestShare = 1e-3;

  std::uint64_t deeds_ = deeds_of_ranks();
  Seconds left_ = 5;
};

Ending await_others(Awaited& awaited) {
  mpi::Actor& actor = current_actor();
  const bool is_resting = !awaited.watch.is_spin;
  const Seconds began = actor.clock;
  Waiter waiter(awaited);
  TimeForChild time_for_child;
  for (;;) {
    if (const Ending ending = ending_by_signal(is_resting); ending != Ending::Over) return ending;
    if (actor.clock >= awaited.deadline) return Ending::TimedOut;
    const Seconds waited = actor.clock - began;
    // If all that is left to happen is other waiters looking, nothing changes until one of them goes on.
    const bool others_live = waited == 0 || job().engine.pending_events() > pending_looks;
    const bool looks = needs_looks(awaited) && others_live && waited < mpi::IdleLoop::kForever;
    if (needs_looks(awaited) && !others_live) waiter.lie_dormant();
    const Seconds pause = looks ? std::max(kShortestLook, waited * kPrecisionOfLooks) : kInfinity;
    const bool only_looks = looks && awaited.deadline == kInfinity;
    pending_looks += only_looks;
    suspend_actor(std::min(awaited.deadline, actor.clock + pause), is_resting);
    pending_looks -= only_looks;
    driver.ring_due_timers(is_resting);
    if (is_settled(awaited) || (is_for_child(awaited) && time_for_child.settles(awaited)))
      return Ending::Over;
  }
}

}  // namespace

Ending await_in_scope(Awaited& awaited) {
  if (is_settled(awaited)) return Ending::Over;
  mpi::Actor& actor = current_actor();
  if (actor.polling) job().stir(current_rank());
  if (awaited.partner == Partner::Outsider && wait_for_outsider(awaited)) return Ending::Over;
  if (needs_looks(awaited) || (awaited.queue == 0 && awaited.deadline == kInfinity)) expect_meetings();
  driver.settle_threads();
  if (is_settled(awaited)) return Ending::Over;

  const ObservedSleep observed;
  const mpi::Call* const last_call = std::exchange(actor.last_call, &awaited.call);
  const Seconds began = actor.clock;
  const Ending ending = await_others(awaited);
  if (ending == Ending::Over && is_for_child(awaited) && actor.clock > began)
    doubt_once(
        "the others went on while a rank waited for a child that seemed idle. The child lives in real time, "
        "so that wait may have ended too late.");
  actor.last_call = last_call;
  return ending;
}

Ending await_once(Awaited& awaited) {
  const int programs_errno = errno;
  const unsigned handled = driver.handlers_run();
  Ending ending = Ending::Restart;
  // A signal that is ignored or blocked runs no handler.
  while (ending == Ending::Restart && driver.handlers_run() == handled) {
    const EmulatorScope scope;
    ending = await_in_scope(awaited);
  }
  errno = programs_errno;
  return ending == Ending::Restart ? Ending::Interrupted : ending;
}

Ending await(Awaited& awaited) {
  const int programs_errno = errno;
  Ending ending = Ending::Restart;
  while (ending == Ending::Restart) {
    const EmulatorScope scope;
    ending = await_in_scope(awaited);
  }
  errno = programs_errno;
  return ending;
}

Seconds sleep_until_signal(Seconds duration) {
  job().sleep(0);
  const Seconds end = job().clock() + duration;
  do {
    if (ending_by_signal(true) != Ending::Over) break;
    suspend_actor(end, true);
  } while (job().clock() < end);
  return std::max(end - job().clock(), 0.0);
}

void interrupt_wait_of(int rank) {
  job().stir(rank);
  mpi::Actor& main = job().process(rank).main;
  const Resting* state = resting.find(rank);
  if (!state || !state->is_interruptible || !main.suspended) return;
  if (job().engine.current()) main.clock = std::max(main.clock, job().clock());
  job().release(main);
}

Seconds time_slept_by(int rank) {
  const Resting* state = resting.find(rank);
  return state ? state->slept.load() : 0;
}

void count_as_slept(Seconds duration) { resting->slept += duration; }

Partner partner_behind(const Watch& descriptors) {
  bool reaches_ranks = false, reaches_outside = false;
  for (const pollfd& wanted : descriptors.descriptors) {
    Partner partner = Partner::Outsider;
    switch (kind_of(wanted.fd)) {
      case DescriptorKind::Unnamed:
        reaches_outside |= has_started_children() || driver.has_company();
        continue;
      case DescriptorKind::Epoll: partner = ranks_meet() ? Partner::Anyone : Partner::Outsider; break;
      case DescriptorKind::Fifo:
        partner = is_fifo_of_several_ranks(wanted.fd) ? Partner::Ranks : partner;
        break;
      case DescriptorKind::Socket: partner = partner_behind_socket(wanted.fd); break;
      case DescriptorKind::Timer:
      case DescriptorKind::Queue: partner = Partner::Ranks; break;
      default:
        if (wanted.fd < 0) continue;
    }
    reaches_ranks |= partner != Partner::Outsider;
    reaches_outside |= partner != Partner::Ranks;
  }
  return !reaches_outside ? Partner::Ranks : reaches_ranks ? Partner::Anyone : Partner::Outsider;
}

}  // namespace emu::shim
