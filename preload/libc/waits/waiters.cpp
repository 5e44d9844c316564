#include "preload/libc/waits/waiters.h"

#include <sys/epoll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "launcher/descendants.h"
#include "preload/core/host_usage.h"
#include "preload/core/run.h"
#include "preload/core/system_call.h"
#include "preload/libc/resources/shared_memory.h"
#include "preload/libc/waits/meetings.h"

namespace emu::shim {
namespace {

// The kernel says which descriptors have become ready, however many are watched.
class DescriptorWatchers {
 public:
  void add(Waiter& waiter) {
    if (set_ < 0) set_ = system_call(SYS_epoll_create1, EPOLL_CLOEXEC);
    for (const pollfd& wanted : waiter.awaited.watch.descriptors) {
      std::vector<Waiter*>& watchers = by_descriptor_[wanted.fd];
      watchers.push_back(&waiter);
      // By edges, so that what the other watchers of a descriptor wait for wakes this one only once.
      epoll_event event{EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLET, {.fd = wanted.fd}};
      if (watchers.size() == 1) system_call(SYS_epoll_ctl, set_, EPOLL_CTL_ADD, wanted.fd, as_word(&event));
    }
  }

  void remove(Waiter& waiter) {
    for (const pollfd& wanted : waiter.awaited.watch.descriptors) {
      if (std::erase(by_descriptor_[wanted.fd], &waiter); !by_descriptor_[wanted.fd].empty()) continue;
      by_descriptor_.erase(wanted.fd);
      system_call(SYS_epoll_ctl, set_, EPOLL_CTL_DEL, wanted.fd);
    }
  }

  void wake_ready() {
    std::array<epoll_event, 16> events;
    for (long count = std::ssize(events); !by_descriptor_.empty() && count == std::ssize(events);) {
      count = system_call(SYS_epoll_wait, set_, as_word(events.data()), std::ssize(events), 0);
      for (long i = 0; i < count; ++i)
        if (const auto found = by_descriptor_.find(events[i].data.fd); found != by_descriptor_.end())
          for (const Waiter* waiter : found->second)
            if (waiter->awaited.watch.becomes_ready_in(0)) waiter->wake();
    }
  }

 private:
  long set_ = -1;
  std::unordered_map<int, std::vector<Waiter*>> by_descriptor_;
};

struct SharedCell {
  Waiter* waiter;
  const MemoryCell* cell;
};

auto& all_waiters = *new std::list<Waiter*>;
auto& descriptor_watchers = *new DescriptorWatchers;
auto& shared_cells = *new std::unordered_map<HostId, std::vector<SharedCell>>;
auto& queues = *new std::map<std::pair<std::uint64_t, std::uint64_t>, std::list<Waiter*>>;
auto& dormant_waiters = *new std::vector<Waiter*>;
std::uint64_t waits_ended = 0;

HostId host_of(const mpi::Actor& actor) { return job().process(actor.owner).host; }

void wake_dormant() {
  for (const Waiter* waiter : std::exchange(dormant_waiters, {})) waiter->wake();
}

bool has_living_descendants() {
  return std::ranges::any_of(descendants(), [](pid_t process) { return state_of(process) != 'Z'; });
}

}  // namespace

Waiter::Waiter(const Awaited& awaited)
    : actor(current_actor()),
      awaited(awaited),
      place_(all_waiters.insert(all_waiters.end(), this)),
      watches_descriptors_(ranks_meet() && !awaited.watch.descriptors.empty()) {
  if (watches_descriptors_) descriptor_watchers.add(*this);
  for (const MemoryCell& cell : awaited.watch.cells)
    if (is_shared_memory(cell.address)) shared_cells[host_of(actor)].push_back({this, &cell});
  if (awaited.queue != 0) queues[{awaited.queue, awaited.variety}].push_back(this);
}

Waiter::~Waiter() {
  leave();
  ++waits_ended;
  wake_dormant();
  if (awaited.queue != 0) wake_first_in_queue(awaited.queue);
}

void Waiter::leave() {
  all_waiters.erase(place_);
  std::erase(dormant_waiters, this);
  if (watches_descriptors_) descriptor_watchers.remove(*this);
  if (const auto cells = shared_cells.find(host_of(actor)); cells != shared_cells.end())
    std::erase_if(cells->second, [&](const SharedCell& shared) { return shared.waiter == this; });
  if (awaited.queue == 0) return;
  const auto queue = queues.find({awaited.queue, awaited.variety});
  queue->second.erase(std::ranges::find(queue->second, this));
  if (queue->second.empty()) queues.erase(queue);
}

void Waiter::wake() const {
  if (!actor.suspended) return;
  if (job().engine.current()) actor.clock = std::max(actor.clock, std::min(job().clock(), awaited.deadline));
  job().release(actor);
}

void Waiter::lie_dormant() {
  if (std::ranges::count(dormant_waiters, this) == 0) dormant_waiters.push_back(this);
}

void wake_those_whose_watch_is_over() {
  if (all_waiters.empty()) return;
  wake_dormant();
  descriptor_watchers.wake_ready();
  if (const auto cells = shared_cells.find(current_process().host); cells != shared_cells.end())
    for (const auto& [waiter, cell] : cells->second)
      if (cell->has_changed()) waiter->wake();
}

void wake_first_in_queue(std::uint64_t queue) {
  for (auto each = queues.lower_bound({queue, 0}); each != queues.end() && each->first.first == queue; ++each)
    each->second.front()->wake();
}

void forget_waiters_of_rank() {
  for (Waiter* waiter : std::list(all_waiters))
    if (waiter->actor.owner == current_rank()) waiter->leave();
}

// Only an actor itself can look at all that it waits for, with its rank's variables in place.
bool wake_stalled_waiters(void (*report)()) {
  constexpr Seconds kPatience = 2;
  constexpr int kMillisecondsBetweenLooks = 20;
  static std::optional<std::uint64_t> ended_at_last_stall;
  static Seconds stalled_since = 0;
  if (all_waiters.empty()) return false;
  if (std::exchange(ended_at_last_stall, waits_ended) != waits_ended) {
    stalled_since = host_time_since_start();
  } else {
    Watch outside;
    bool has_hope = false;
    for (const Waiter* waiter : all_waiters) {
      if (waiter->awaited.partner == Partner::Ranks) continue;
      has_hope = true;
      std::ranges::copy(waiter->awaited.watch.descriptors, std::back_inserter(outside.descriptors));
    }
    // A child may have ended the wait since the last look, and then itself.
    static bool had_descendants = false;
    if (!std::exchange(had_descendants, has_living_descendants()) && !had_descendants && !has_hope)
      return false;
    static bool has_reported = false;
    if (host_time_since_start() - stalled_since > kPatience && !std::exchange(has_reported, true)) report();
    outside.becomes_ready_in(kMillisecondsBetweenLooks);
  }
  for (const Waiter* waiter : all_waiters) waiter->wake();
  return true;
}

}  // namespace emu::shim
