// Only a probe is recorded for this while the ranks run. A send or a receive that is still unmatched keeps
// its peer, tag and communicator in its request, and the request says which fiber waits for it. A
// collective's messages have its number for their tag, and each member counts the collectives that it has
// started.
#include "preload/observers/diagnosis/waits.h"

#include <algorithm>
#include <unordered_set>

#include "libemu/mpi/p2p/matching.h"
#include "libemu/mpi/p2p/messages.h"
#include "libemu/mpi/p2p/partitioned.h"
#include "libemu/mpi/p2p/request_set.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/image/stacks/backtrace.h"

namespace emu::shim {
namespace {

using Kind = Wait::Kind;
using mpi::Channel;

template <typename Visit>
void for_each_comm(Visit visit) {
  mpi::comm_pool.for_each([&](mpi::Comm& comm) {
    if (comm.references > 0) visit(comm);
  });
}

int world_peer(const mpi::Comm& comm, int peer) {
  return peer < 0 ? peer : comm.remote->group->world_rank(peer);
}

// A request does not say what it is; the queue that holds it does.
class Kinds {
 public:
  Kinds() {
    for_each_comm([&](mpi::Comm& comm) {
      for (const Channel channel : {Channel::User, Channel::Collective})
        mpi::take_first(comm.local->mailbox(channel, comm.rank).posted, [&](const mpi::Request& receive) {
          set(receive, channel == Channel::User ? Kind::Receive : Kind::Collective);
          return false;
        });
    });
  }

  Kind of(const mpi::Request& request) {
    if (get(request) == Kind::Send && request.status.source >= 0) {
      mpi::Mailbox& theirs = request.comm->remote->mailbox(Channel::Collective, request.status.source);
      if (searched_.insert(&theirs).second)
        for (const mpi::Unreceived& message : unreceived_in(theirs))
          if (message.sender) set(*message.sender, Kind::Collective);
    }
    return get(request);
  }

 private:
  Kind& get(const mpi::Request& request) {
    if (request.pool_index >= kinds_.size()) kinds_.resize(request.pool_index + 1, Kind::Send);
    return kinds_[request.pool_index];
  }
  void set(const mpi::Request& request, Kind kind) { get(request) = kind; }

  std::vector<Kind> kinds_;
  std::unordered_set<const mpi::Mailbox*> searched_;
};

bool is_pending(const mpi::Request& request) { return request.live && !request.done; }

// Of a rank's unmatched requests, takes the one that says most about why it cannot go on.
void read_requests(const mpi::Job& job, std::vector<Wait>& waits) {
  enum Relevance : char { None, Unawaited, OtherBackground, AwaitedBackground, Awaited };
  // A non-blocking collective has a request of its own, and a fiber that waits for its messages.
  std::unordered_map<int, const mpi::Request*> awaited_background;
  mpi::request_pool.for_each([&](const mpi::Request& request) {
    if (is_pending(request) && !request.comm &&
        waiter_of(request) == &spokesman_of(job.process(request.owner)))
      awaited_background[request.owner] = &request;
  });

  Kinds kinds;
  const auto stalls = mpi::Partitioned::stalls();
  std::vector<Relevance> best(waits.size(), None);
  mpi::request_pool.for_each([&](const mpi::Request& request) {
    if (!is_pending(request) || !request.comm || waits[request.owner].kind == Kind::Ended) return;
    Wait& wait = waits[request.owner];
    const mpi::Process& process = job.process(request.owner);
    const Kind kind = kinds.of(request);
    wait.pending += kind != Kind::Collective;

    Relevance relevance = wait.polls ? Unawaited : None;
    if (waiter_of(request) == &spokesman_of(process)) {
      relevance = Awaited;
    } else if (waiter_of(request) ? static_cast<const mpi::Actor*>(waiter_of(request))->threads != nullptr
                                  : kind == Kind::Collective) {
      relevance = None;
    } else if (const auto outer = awaited_background.find(request.owner);
               waiter_of(request) && outer != awaited_background.end() && !outer->second->generalized) {
      const mpi::Comm* comm = mpi::find_comm(index_in(outer->second->bindings_object, HandleKind::Comm));
      relevance = &*request.comm == (comm ? comm : &*process.world) ? AwaitedBackground : OtherBackground;
    }
    if (relevance <= best[request.owner]) return;
    best[request.owner] = relevance;
    wait.kind = kind;
    wait.in_background = waiter_of(request) && waiter_of(request) != &spokesman_of(process);
    wait.comm = &*request.comm;
    wait.peer = world_peer(*request.comm, request.status.source);
    wait.tag = request.status.tag;
    wait.size = kind == Kind::Send ? request.buffer.size() : 0;
    wait.stall.clear();
    if (const auto found = stalls.find(&request); found != stalls.end()) {
      wait.kind = found->second.role == mpi::Partitioned::Role::Sender ? Kind::Send : Kind::Receive;
      wait.tag = found->second.tag;
      wait.stall = found->second.reason;
    }
  });
}

bool is_test_or_polling_probe(const mpi::Call& call) {
  return call.has(mpi::Call::Test) || (call.has(mpi::Call::Probe) && call.kind == mpi::Call::Kind::Polling);
}

void read_probe(Wait& wait, const mpi::Probe& probe) {
  wait = {.kind = Kind::Other, .polls = wait.polls, .site = wait.site, .call = wait.call};
  if (!probe.comm || probe.comm->references == 0) return;  // the call had MPI_PROC_NULL
  wait.kind = Kind::Probe;
  wait.comm = probe.comm;
  wait.peer = world_peer(*probe.comm, probe.source);
  wait.tag = probe.tag;
}

void find_near_misses(std::vector<Wait>& waits) {
  for_each_comm([&](mpi::Comm& comm) {
    Wait& wait = waits[comm.world_rank];
    if ((wait.kind != Kind::Receive && wait.kind != Kind::Probe) || wait.call->has(mpi::Call::Window)) return;
    for (const mpi::Unreceived& message : unreceived_in(comm.local->mailbox(Channel::User, comm.rank))) {
      const bool tag_fits = wait.tag == mpi::kAnyTag || wait.tag == message.tag;
      const bool source_fits = wait.peer == mpi::kAnySource || wait.peer == message.world_source;
      if (source_fits && tag_fits != (&comm == wait.comm) && !wait.near_miss.comm)
        wait.near_miss = {&comm, message.world_source, message.tag};
    }
  });
}

// A collective on an intercommunicator has phases within each group; see Collective::local_side().
void attribute_to_intercomms(std::vector<Wait>& waits) {
  for_each_comm([&](const mpi::Comm& comm) {
    Wait& wait = waits[comm.world_rank];
    if (wait.kind != Kind::Collective || wait.comm != comm.local_side.get() || wait.tag >= 0) return;
    wait.comm = &comm;
    wait.tag -= INT32_MIN;
  });
}

}  // namespace

const mpi::Actor& spokesman_of(const mpi::Process& process) {
  if (!process.main.threads) return process.main;
  const std::vector<mpi::Actor*>& actors = process.main.threads->actors;
  const auto in_library = std::ranges::find(actors, false, &mpi::Actor::is_outside);
  return in_library == actors.end() ? process.main : **in_library;
}

Waits::Waits(const mpi::Job& job) : waits_(job.size()) {
  for (int rank = 0; rank < size(); ++rank) {
    const mpi::Process& process = job.process(rank);
    if (process.main.finished) continue;
    Wait& wait = waits_[rank];
    wait.kind = Kind::Other;
    const mpi::Actor& actor = spokesman_of(process);
    wait.call = actor.last_call;
    wait.polls =
        actor.dozing || actor.alarm.pending() || !actor.suspended || is_test_or_polling_probe(*wait.call);
  }
  read_requests(job, waits_);

  for (int rank = 0; rank < size(); ++rank) {
    Wait& wait = waits_[rank];
    if (wait.kind == Kind::Ended) continue;
    const mpi::Actor& actor = spokesman_of(job.process(rank));
    wait.site = where_stopped(actor);
    if (wait.call->has(mpi::Call::Probe)) read_probe(wait, actor.last_probe);
  }
  find_near_misses(waits_);
  attribute_to_intercomms(waits_);
  take_attendance();
}

void Waits::take_attendance() {
  for (const Wait& wait : waits_)
    if (wait.kind == Kind::Collective)
      for (const mpi::Context* context : {wait.comm->local.get(), wait.comm->remote.get()}) members_[context];
  // A member that has freed the communicator, or has yet to make it, is taken to be absent only if no other
  // is.
  constexpr std::int64_t kWithoutComm = INT64_MAX;
  for (auto& [context, members] : members_)
    for (int rank = 0; rank < context->group->size(); ++rank)
      members.push_back({kWithoutComm, context->group->world_rank(rank)});
  for_each_comm([&](const mpi::Comm& comm) {
    if (const auto found = members_.find(comm.local.get()); found != members_.end())
      found->second[comm.rank].collectives_started = comm.collectives_started;
  });
  for (auto& [context, members] : members_)
    std::ranges::stable_sort(members, {}, &Member::collectives_started);

  for (Wait& wait : waits_) {
    if (wait.kind != Kind::Collective) continue;
    for (const mpi::Context* context : {wait.comm->local.get(), wait.comm->remote.get()})
      if (const std::span<const Member> late = absent(*context, wait.tag); !late.empty()) {
        wait.peer = late.front().world_rank;
        wait.awaits_absentee = true;
      }
  }
}

std::span<const Waits::Member> Waits::absent(const mpi::Context& context, int tag) const {
  if (tag < 0) return {};  // between the leaders of MPI_Intercomm_create
  const std::vector<Member>& members = members_.at(&context);
  const auto present = std::ranges::upper_bound(members, tag, {}, &Member::collectives_started);
  if (present != members.begin()) return {members.begin(), present};
  return {std::ranges::lower_bound(members, INT64_MAX, {}, &Member::collectives_started), members.end()};
}

std::vector<int> Waits::absentees(std::span<const int> ranks) const {
  std::unordered_map<const mpi::Context*, int> latest_tags;
  for (const int rank : ranks)
    for (const mpi::Context* context : {waits_[rank].comm->local.get(), waits_[rank].comm->remote.get()})
      latest_tags[context] = std::max(latest_tags[context], waits_[rank].tag);
  std::vector<int> all;
  for (const auto& [context, tag] : latest_tags)
    for (const Member& member : absent(*context, tag)) all.push_back(member.world_rank);
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace emu::shim
