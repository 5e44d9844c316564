// In a real library the ranks exchange tables and each works out the result for itself. Here they leave their
// wishes in one shared record, and send the same messages hollow. Nobody gets through those before everybody
// has entered, so the first to come out finds the record complete and builds the result for all.
#include "libemu/mpi/constructors/communicators.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "libemu/mpi/coll/agenda.h"
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/constructors/hollow.h"
#include "libemu/mpi/p2p/background.h"

namespace emu::mpi {
namespace {

constexpr Bytes kWishBytes = 2 * sizeof(int);
constexpr Bytes kContextMaskBytes = 256;
constexpr Bytes kProcessIdBytes = 8;

// What the members of a new communicator share, or those of one side of an intercommunicator.
struct Side {
  std::shared_ptr<Context> context;
  std::shared_ptr<Context> among_themselves;  // for `local_side`

  Side() = default;
  Side(Job& job, const SharedGroup& group, bool inter)
      : context(std::make_shared<Context>(job, group)),
        among_themselves(inter ? std::make_shared<Context>(job, group) : nullptr) {}
};

Ref<Comm> make_intercomm(const Side& local, const std::shared_ptr<Context>& remote, int rank) {
  Ref<Comm> comm = make_comm(local.context, rank);
  comm->remote = remote;
  comm->peers = remote->group->size();
  comm->local_side = make_comm(local.among_themselves, rank);
  comm->is_first_side = local.context->group->world_rank(0) < remote->group->world_rank(0);
  return comm;
}

// A new communicator. The sides are numbered as in its parent; an intracommunicator has only side 0.
using Sides = std::array<Side, 2>;

int side_of(const Comm& comm) { return comm.is_inter() && !comm.is_first_side ? 1 : 0; }

Ref<Comm> join(const Comm& parent, const Sides& sides, int rank) {
  if (!parent.is_inter()) return make_comm(sides[0].context, rank);
  const std::shared_ptr<Context>& remote = sides[1 - side_of(parent)].context;
  return remote ? make_intercomm(sides[side_of(parent)], remote, rank) : nullptr;
}

// One rank's part in a constructor, on either kind of communicator. It takes its tags when it is made.
class Construction {
 public:
  explicit Construction(Comm& comm) : comm_(&comm), call_(comm) {
    if (comm.is_inter()) local_call_.emplace(*comm.local_side);
  }

  template <typename T>
  std::shared_ptr<T> meet() {
    Context& place = side_of(*comm_) == 0 ? *comm_->local : *comm_->remote;
    return place.meet<T>(call_.tag, comm_->size + (comm_->is_inter() ? comm_->peers : 0));
  }

  void gather_wishes() {
    hollow_allgather(local_call(), kWishBytes);
    tell_other_side(comm_->size * kWishBytes, comm_->peers * kWishBytes);
  }

  // A real library looks for a context number that is free on all the ranks.
  void agree_on_context() {
    allreduce_recursive_doubling(local_call(), hollow_buffer(kContextMaskBytes),
                                 builtin_op(Builtin::BitwiseAnd));
    tell_other_side(sizeof(int), sizeof(int));
  }

  void tell_other_side(Bytes outgoing, Bytes incoming) {
    if (!comm_->is_inter()) return;
    if (comm_->rank == 0) call_.exchange(hollow_buffer(outgoing), 0, hollow_buffer(incoming), 0);
    bcast_binomial(local_call(), hollow_buffer(incoming), 0);
  }

 private:
  Collective& local_call() { return local_call_ ? *local_call_ : call_; }

  Ref<Comm> comm_;
  Collective call_;
  std::optional<Collective> local_call_;
};

struct Split {
  struct Wish {
    int color, side, key, rank, world_rank;
  };
  struct Seat {
    const Sides* sides = nullptr;
    int rank = 0;
  };

  std::vector<Wish> wishes;
  std::map<int, Sides> by_color;
  std::array<std::vector<Seat>, 2> seats;  // by old side and rank

  void assign_seats(const Comm& old) {
    std::ranges::sort(
        wishes, {}, [](const Wish& wish) { return std::tuple(wish.color, wish.side, wish.key, wish.rank); });
    seats[side_of(old)].resize(old.size);
    if (old.is_inter()) seats[1 - side_of(old)].resize(old.peers);
    for (auto wish = wishes.begin(); wish != wishes.end();) {
      const Wish first = *wish;
      Sides& sides = by_color[first.color];
      Ranks members;
      for (; wish != wishes.end() && wish->color == first.color && wish->side == first.side; ++wish) {
        seats[first.side][wish->rank] = {&sides, members.size()};
        members.append(wish->world_rank);
      }
      sides[first.side] = Side(old.job(), Group::of(std::move(members)), old.is_inter());
    }
  }
};

Ref<Comm> copy_of(Comm& comm, Construction& construction) {
  const auto sides = construction.meet<Sides>();
  if (!(*sides)[0].context) {
    (*sides)[side_of(comm)] = Side(comm.job(), comm.local->group, comm.is_inter());
    if (comm.is_inter()) (*sides)[1 - side_of(comm)] = Side(comm.job(), comm.remote->group, true);
  }
  Ref<Comm> copy = join(comm, *sides, comm.rank);
  copy->layout = comm.layout;
  return copy;
}

void require_subgroup(const Comm& comm, const Group& group) {
  if (!comm.local->group->contains(group))
    raise(ErrorClass::Group, "the group has a member that is not in the communicator");
}

struct Joining {
  Side side;
  std::shared_ptr<Context> remote;
  bool overlaps = false;
};

void meet_other_leader(const Bridge& bridge, Joining& joining) {
  // Collectives count their tags up from zero, and -1 is the wildcard.
  const Address other{*bridge.comm, bridge.remote_leader, -2 - bridge.tag, Channel::Collective};
  const auto exchange = [&](const Buffer& outgoing, const Buffer& incoming) {
    Request& reception = start_receive(other, incoming);
    send(other, outgoing);
    finish(bridge.comm->job(), reception);
  };
  // The other leader keeps its context alive until it has our second message.
  Context* ours = joining.side.context.get();
  Context* theirs = nullptr;
  exchange(raw_buffer(&ours, sizeof(void*)), raw_buffer(&theirs, sizeof(void*)));
  joining.remote = theirs->shared_from_this();
  joining.overlaps = intersection_of(*ours->group, *theirs->group)->size() > 0;
  exchange(hollow_buffer(ours->group->size() * kProcessIdBytes),
           hollow_buffer(theirs->group->size() * kProcessIdBytes));
}

// Sends nothing. The caller must, so that no member can come twice before another has come once.
Ref<Comm> join_by_name(Job& job, const SharedGroup& group, std::string_view name) {
  struct Gathering {
    std::shared_ptr<Context> context;
    int come = 0;
  };
  static auto& gatherings = *new std::map<std::pair<const Group*, std::string>, Gathering>;
  const auto [entry, is_first] = gatherings.try_emplace({group.get(), std::string(name)});
  Gathering& gathering = entry->second;
  if (is_first) gathering.context = std::make_shared<Context>(job, group);
  Ref<Comm> comm = make_comm(gathering.context, group->rank_of(job.current().rank));
  if (++gathering.come == group->size()) gatherings.erase(entry);
  return comm;
}

}  // namespace

Ref<Comm> split(Comm& comm, int color, int key) {
  announce(comm, split);
  Construction construction(comm);
  const auto shared = construction.meet<Split>();
  if (color != kNoColor) shared->wishes.push_back({color, side_of(comm), key, comm.rank, comm.world_rank});
  construction.gather_wishes();
  construction.agree_on_context();

  if (shared->seats[0].empty()) shared->assign_seats(comm);
  const Split::Seat& seat = shared->seats[side_of(comm)][comm.rank];
  return seat.sides ? join(comm, *seat.sides, seat.rank) : nullptr;
}

Ref<Comm> duplicate(Comm& comm) {
  announce(comm, duplicate);
  Construction construction(comm);
  Ref<Comm> copy = copy_of(comm, construction);
  construction.agree_on_context();
  return copy;
}

Request& start_duplicate(Comm& comm, Ref<Comm>& copy) {
  announce(comm, duplicate, Form::NonBlocking);
  const auto construction = std::make_shared<Construction>(comm);
  copy = copy_of(comm, *construction);
  return run_in_background(comm.job(), [construction] {
    construction->agree_on_context();
    return Status{};
  });
}

Ref<Comm> create(Comm& comm, const SharedGroup& group) {
  announce(comm, create);
  Construction construction(comm);
  const auto by_group = construction.meet<std::map<const Group*, Sides>>();
  Sides& sides = (*by_group)[comm.is_inter() ? nullptr : group.get()];
  if (Side& side = sides[side_of(comm)]; !side.context && group->size() > 0) {
    require_subgroup(comm, *group);
    side = Side(comm.job(), group, comm.is_inter());
  }
  construction.agree_on_context();
  if (comm.is_inter()) {
    const std::shared_ptr<Context>& remote = sides[1 - side_of(comm)].context;
    construction.tell_other_side(group->size() * Bytes{sizeof(int)},
                                 remote ? remote->group->size() * Bytes{sizeof(int)} : 0);
  }
  const int rank = group->rank_of(comm.world_rank);
  return rank < 0 ? nullptr : join(comm, sides, rank);
}

Ref<Comm> create_among(Comm& comm, const SharedGroup& group, int tag) {
  const int rank = group->rank_of(comm.world_rank);
  if (rank < 0) return nullptr;
  // The members cannot count this among the parent's collectives. They meet under the group's address, which
  // is the same for all, and negated is no collective's tag. `tag` tells the calls of different threads
  // apart.
  const auto side = comm.local->meet<Side>(-reinterpret_cast<std::intptr_t>(group.get()), group->size(), tag);
  if (!side->context) {
    require_subgroup(comm, *group);
    *side = Side(comm.job(), group, false);
  }
  Ref<Comm> created = make_comm(side->context, rank);
  Construction(*created).agree_on_context();
  return created;
}

Ref<Comm> create_from_group(Job& job, const SharedGroup& group, std::string_view name) {
  if (group->rank_of(job.current().rank) < 0) return nullptr;
  Ref<Comm> created = join_by_name(job, group, name);
  Construction(*created).agree_on_context();
  return created;
}

Ref<Comm> create_from_groups(Job& job, const SharedGroup& group, int leader, int remote_leader,
                             std::string_view name) {
  const Ref<Comm> local = create_from_group(job, group, name);
  if (local->rank != leader) return create_intercomm(*local, leader, {});
  const auto [first, second] = std::minmax(local->world_rank, remote_leader);
  const Ref<Comm> leaders = join_by_name(job, Group::of(std::vector{first, second}), name);
  return create_intercomm(*local, leader, {&*leaders, 1 - leaders->rank, 0});
}

Ref<Comm> create_intercomm(Comm& comm, int leader, const Bridge& bridge) {
  announce(comm, create_intercomm, Form::Blocking, {.root = leader});
  Collective call(comm);
  const auto joining = comm.local->meet<Joining>(call.tag, comm.size);
  if (!joining->side.context) joining->side = Side(comm.job(), comm.local->group, true);
  if (comm.rank == leader) meet_other_leader(bridge, *joining);
  bcast_binomial(call, hollow_buffer(2 * sizeof(int)), leader);
  bcast_binomial(call, hollow_buffer(joining->remote->group->size() * kProcessIdBytes), leader);
  if (joining->overlaps) raise(ErrorClass::Comm, "the two groups have a member in common");

  Ref<Comm> created = make_intercomm(joining->side, joining->remote, comm.rank);
  Construction(*created).agree_on_context();
  return created;
}

Ref<Comm> merge(Comm& intercomm, bool high) {
  struct Merger {
    std::array<bool, 2> high{};
    std::shared_ptr<Context> context;
  };
  announce(intercomm, merge);
  Construction construction(intercomm);
  const auto merger = construction.meet<Merger>();
  merger->high[side_of(intercomm)] = high;
  construction.tell_other_side(sizeof(int), sizeof(int));

  const bool others_high = merger->high[1 - side_of(intercomm)];
  const bool ours_first = high == others_high ? intercomm.is_first_side : others_high;
  if (!merger->context) {
    const Group& ours = *intercomm.local->group;
    const Group& theirs = *intercomm.remote->group;
    merger->context = std::make_shared<Context>(intercomm.job(),
                                                ours_first ? union_of(ours, theirs) : union_of(theirs, ours));
  }
  Ref<Comm> merged = make_comm(merger->context, intercomm.rank + (ours_first ? 0 : intercomm.peers));
  Construction(*merged).agree_on_context();
  return merged;
}

}  // namespace emu::mpi
