#include "libemu/mpi/rma/window.h"

#include <sys/mman.h>

#include <algorithm>

#include "libemu/base/pages.h"
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/constructors/communicators.h"

namespace emu::mpi {
namespace {

constexpr int kPostedTag = 0;
constexpr int kCompletedTag = 1;

Bytes whole_pages(Bytes size) { return static_cast<Bytes>(round_up(size, kPageBytes)); }

}  // namespace

struct Window::Table {
  struct Unmap {
    std::size_t size;
    void operator()(void* memory) const { munmap(memory, size); }
  };

  bool is_attached(int rank, const std::byte* address) const {
    const auto regions = attached.find(rank);
    if (regions == attached.end()) return false;
    const auto nearest = std::make_reverse_iterator(regions->second.upper_bound(address));
    return std::any_of(nearest, regions->second.rend(),
                       [&](const auto& region) { return address < displace(region.first, region.second); });
  }

  // All ranks are in one process, so any memory outside their variables is shared already.
  void allocate_shared() {
    const auto room = [&](const Segment& segment) {
      return spread ? whole_pages(segment.size) : segment.size;
    };
    Bytes total = 0;
    for (const Segment& segment : segments) total += room(segment);
    if (total == 0) return;
    // Not from the heap, which a polling loop is taken to have to itself.
    void* mapping = mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
      raise(ErrorClass::NoMemory, "there is no memory for a shared window of {} bytes", total);
    memory = {mapping, Unmap{static_cast<std::size_t>(total)}};
    auto* next = static_cast<std::byte*>(mapping);
    for (Segment& segment : segments)
      if (!spread || segment.size > 0) segment.base = std::exchange(next, next + room(segment));
  }

  std::vector<Segment> segments;
  std::map<int, std::multimap<const std::byte*, Bytes>> attached;  // by rank
  std::unique_ptr<Locks> locks;
  std::unique_ptr<void, Unmap> memory{nullptr, Unmap{0}};
  HostId first_host = 0;
  bool spans_hosts = false;
  bool spread = false;
};

Window::Window(Comm& comm, Flavor flavor, Segment own, bool spread)
    : comm_(duplicate(comm)),
      flavor_(flavor),
      table_(comm_->local->meet<Table>(Collective(*comm_).tag, comm.size)),
      transport_(comm.job(), comm.world_rank) {
  if (!table_->locks) {
    table_->locks = std::make_unique<Locks>(job());
    table_->segments.resize(comm.size);
    table_->first_host = comm.host;
  }
  table_->segments[comm.rank] = own;
  table_->spans_hosts |= comm.host != table_->first_host;
  table_->spread |= spread;
  barrier();
  if (flavor != Flavor::Shared) return;
  if (table_->spans_hosts)
    raise(ErrorClass::RmaShared,
          "ranks on different hosts cannot share memory; split the communicator with MPI_Comm_split_type");
  if (!table_->memory) table_->allocate_shared();
}

void Window::barrier() {
  Collective call(*comm_);
  barrier_dissemination(call);
}

void Window::check_no_epoch() const {
  if (lock_on_all_ || !locks_.empty()) raise(ErrorClass::RmaSync, "the window is still locked");
  if (targets_) raise(ErrorClass::RmaSync, "MPI_Win_start has not been followed by MPI_Win_complete");
  if (origins_) raise(ErrorClass::RmaSync, "MPI_Win_post has not been followed by MPI_Win_wait");
}

void Window::close() { fence(false); }

const Segment& Window::segment(int rank) const {
  if (rank < 0 || rank >= comm_->size)
    raise(ErrorClass::Rank, "there is no rank {} in a window of {}", rank, comm_->size);
  return table_->segments[rank];
}

int Window::world_rank(int rank) const {
  segment(rank);
  return comm_->local->group->world_rank(rank);
}

void Window::attach(const void* base, Bytes size) {
  if (flavor_ != Flavor::Dynamic)
    raise(ErrorClass::RmaFlavor, "only a dynamic window can have memory attached");
  table_->attached[comm_->rank].emplace(displace(base, 0), size);
}

void Window::detach(const void* base) {
  if (flavor_ != Flavor::Dynamic)
    raise(ErrorClass::RmaFlavor, "only a dynamic window can have memory detached");
  auto& regions = table_->attached[comm_->rank];
  const auto region = regions.find(displace(base, 0));
  if (region == regions.end()) raise(ErrorClass::Argument, "no memory is attached at {}", base);
  regions.erase(region);
}

Buffer Window::locate(int target, Bytes displacement, Count count, Datatype& type) const {
  const Segment& memory = segment(target);
  if (displacement < 0 && flavor_ != Flavor::Dynamic)
    raise(ErrorClass::Displacement, "the displacement {} is negative", displacement);
  Bytes offset = 0;
  if (__builtin_mul_overflow(displacement, memory.unit, &offset))
    raise(ErrorClass::RmaRange, "the displacement {} is outside the window of rank {}", displacement, target);
  const Buffer buffer =
      make_buffer(job().spaces, world_rank(target), displace(memory.base, offset), count, type);
  if (buffer.size() == 0) return buffer;

  const Bytes first = offset + buffer.lowest();
  const Bytes last = offset + buffer.highest() - 1;
  if (flavor_ != Flavor::Dynamic) {
    if (first < 0 || last >= memory.size)
      raise(ErrorClass::RmaRange, "bytes {} to {} are outside the window of rank {}, which has {}", first,
            last, target, memory.size);
  } else if (!table_->is_attached(target, displace(nullptr, first)) ||
             !table_->is_attached(target, displace(nullptr, last))) {
    raise(ErrorClass::RmaRange, "rank {} has not attached the addresses {:#x} to {:#x}", target, first, last);
  }
  return buffer;
}

void Window::check_epoch(int target) const {
  if (!fenced_ && !is_locked(target) && !(targets_ && std::ranges::binary_search(*targets_, target)))
    raise(ErrorClass::RmaSync, "no fence, lock or MPI_Win_start has opened an epoch on rank {}", target);
}

void Window::start(const Operation& operation, Request* request) {
  // A loop that writes is getting somewhere. One that compares and swaps is probably waiting for its turn.
  if (operation.operand && !operation.expected) job().stir(comm_->world_rank);
  transport_.start(operation, request);
}

void Window::fence(bool opens_epoch) {
  check_no_epoch();
  transport_.wait_for_all(Completion::Remote);
  barrier();
  fenced_ = opens_epoch;
}

void Window::begin_access_epoch(bool beside_locks) {
  if (targets_) raise(ErrorClass::RmaSync, "the epoch of MPI_Win_start is still open");
  if (lock_on_all_ || (!beside_locks && !locks_.empty()))
    raise(ErrorClass::RmaSync, "the window is already locked");
  fenced_ = false;
}

std::vector<int> Window::ranks_of(const Group& group) const {
  std::vector<int> ranks(group.size());
  for (int i = 0; i < group.size(); ++i) {
    ranks[i] = comm_->local->group->rank_of(group.world_rank(i));
    if (ranks[i] < 0) raise(ErrorClass::Group, "member {} of the group is not in the window", i);
  }
  std::ranges::sort(ranks);
  return ranks;
}

void Window::post(const Group& origins, bool unchecked) {
  if (origins_) raise(ErrorClass::RmaSync, "the epoch of MPI_Win_post is still open");
  std::vector<Request*> receives;
  for (const int origin : ranks_of(origins)) {
    receives.push_back(&start_receive({*comm_, origin, kCompletedTag}, hollow_buffer(0)));
    if (!unchecked) send({*comm_, origin, kPostedTag}, hollow_buffer(0), SendKind::Buffered);
  }
  origins_ = std::move(receives);
}

void Window::start_access(const Group& targets, bool unchecked) {
  begin_access_epoch(false);
  std::vector<int> ranks = ranks_of(targets);
  if (!unchecked)
    for (const int target : ranks) receive({*comm_, target, kPostedTag}, hollow_buffer(0));
  targets_ = std::move(ranks);
}

void Window::complete_access() {
  if (!targets_) raise(ErrorClass::RmaSync, "MPI_Win_start has not been called");
  transport_.wait_for_all(Completion::Remote);
  for (const int target : *targets_)
    send({*comm_, target, kCompletedTag}, hollow_buffer(0), SendKind::Buffered);
  targets_.reset();
}

void Window::wait_for_origins() {
  if (!origins_) raise(ErrorClass::RmaSync, "MPI_Win_post has not been called");
  for (Request* receive : *origins_) finish(job(), *receive);
  origins_.reset();
}

bool Window::test_origins() {
  sync();
  if (origins_ && !std::ranges::all_of(*origins_, &Request::done)) return false;
  wait_for_origins();
  return true;
}

Seconds Window::latency_to(int target) const {
  if (target == comm_->rank) return 0;
  return job().network.envelope_latency(comm_->host, job().process(world_rank(target)).host);
}

// Hosts are numbered along the topology, so one of the two ends is as far as any.
Seconds Window::latency_to_all() const { return std::max(latency_to(0), latency_to(comm_->size - 1)); }

template <typename Action>
void Window::round_trip(Seconds latency, Action at_target) {
  using enum CauseObserver::Cost;
  const auto cost =
      latency == job().network.envelope_latency(comm_->host, comm_->host) ? LocalLatency : Latency;
  job().rest(latency, cost);
  job().engine.catch_up();
  at_target();
  job().rest(latency, cost);
}

void Window::lock(int target, LockMode mode, bool unchecked) {
  const Seconds latency = latency_to(target);
  if (locks_.contains(target)) raise(ErrorClass::RmaSync, "rank {} is already locked", target);
  begin_access_epoch(true);
  round_trip(unchecked ? 0 : latency, [&] {
    if (!unchecked) table_->locks->acquire(target, mode);
  });
  locks_[target] = {mode, unchecked};
}

void Window::unlock(int target) {
  const Seconds latency = latency_to(target);
  if (!locks_.contains(target)) raise(ErrorClass::RmaSync, "MPI_Win_lock has not locked rank {}", target);
  flush(target, Completion::Remote);
  const HeldLock held = locks_.extract(target).mapped();
  if (!held.unchecked) round_trip(latency, [&] { table_->locks->release(target, held.mode); });
}

void Window::lock_all(bool unchecked) {
  begin_access_epoch(false);
  round_trip(unchecked ? 0 : latency_to_all(), [&] {
    if (!unchecked) table_->locks->acquire_all();
  });
  lock_on_all_ = {LockMode::Shared, unchecked};
}

void Window::unlock_all() {
  if (!lock_on_all_) raise(ErrorClass::RmaSync, "MPI_Win_lock_all has not been called");
  const bool unchecked = lock_on_all_->unchecked;
  flush_all(Completion::Remote);
  lock_on_all_.reset();
  if (!unchecked) round_trip(latency_to_all(), [&] { table_->locks->release_all(); });
}

void Window::flush(int target, Completion completion) {
  const int peer = world_rank(target);
  if (!is_locked(target)) raise(ErrorClass::RmaSync, "rank {} is not locked", target);
  sync();
  transport_.wait(completion, peer);
}

void Window::flush_all(Completion completion) {
  if (!lock_on_all_ && locks_.empty()) raise(ErrorClass::RmaSync, "no rank is locked");
  sync();
  transport_.wait_for_all(completion);
}

// A store needs no message, so the others always catch up.
void Window::sync() {
  job().engine.advance(job().platform.calls.test);
  job().make_progress();
}

}  // namespace emu::mpi
