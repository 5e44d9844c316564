// Groups and their handles.
#include "preload/bindings/mpi/comm/groups.h"

#include "libemu/base/pool.h"
#include "preload/bindings/mpi/comm/arguments.h"
#include "preload/bindings/mpi/handles.h"

namespace emu::shim {
namespace {

struct HeldGroup {
  mpi::SharedGroup group;  // null once freed
  int owner = 0;
  SessionHandle session = 0;
  std::uint32_t pool_index = 0;
};

Pool<HeldGroup>& group_pool = *new Pool<HeldGroup>;

HeldGroup& held(GroupHandle handle) {
  HeldGroup* slot = group_pool.find(index_in(handle, HandleKind::Group));
  const int owner = slot && slot->group ? slot->owner : mpi::kNobody;
  if (!slot || owner != current_rank()) raise_bad_handle(HandleKind::Group, handle, owner);
  return *slot;
}

}  // namespace

mpi::SharedGroup group_of(GroupHandle handle) {
  return handle == kGroupEmpty ? mpi::Group::range(0, 0) : held(handle).group;
}

GroupHandle to_handle(mpi::SharedGroup group, SessionHandle session) {
  if (group->size() == 0) return kGroupEmpty;
  HeldGroup& slot = group_pool.acquire();
  slot.group = std::move(group);
  slot.owner = current_rank();
  slot.session = session;
  return make_handle(HandleKind::Group, slot.pool_index);
}

SessionHandle session_behind(GroupHandle handle) { return handle == kGroupEmpty ? 0 : held(handle).session; }

int compare(const mpi::Group& first, const mpi::Group& second) {
  if (&first == &second) return kIdentical;
  return first.size() == second.size() && first.contains(second) ? kSimilar : kUnequal;
}

namespace {

int or_undefined(int rank) { return rank < 0 ? kUndefined : rank; }

mpi::Ranks listed_ranks(const mpi::Group& group, int count, const int* ranks) {
  mpi::Ranks listed;
  for (const int rank : array_of(ranks, count)) listed.append(checked_rank(rank, group.size()));
  return listed;
}

template <typename Triplet>
mpi::Ranks ranks_in_ranges(const mpi::Group& group, int count, const Triplet* ranges) {
  mpi::Ranks listed;
  for (const auto& [first, last, stride] : array_of(ranges, count)) {
    if (stride == 0 || (stride > 0 ? first > last : first < last))
      raise(ErrorClass::Argument, "a stride of {} does not lead from {} to {}", stride, first, last);
    const std::int64_t steps = (std::int64_t{last} - first) / stride;
    const std::int64_t end = first + steps * stride;
    if (std::min<std::int64_t>(first, end) < 0 || std::max<std::int64_t>(first, end) >= group.size())
      raise(ErrorClass::Argument, "the range from {} to {} leaves the group of {}", first, last,
            group.size());
    listed.append(first, stride, static_cast<int>(steps) + 1);
  }
  return listed;
}

void Group_size(GroupHandle group, int* size) { required(size) = group_of(group)->size(); }

void Group_rank(GroupHandle group, int* rank) {
  required(rank) = or_undefined(group_of(group)->rank_of(current_rank()));
}

void Group_compare(GroupHandle first, GroupHandle second, int* result) {
  required(result) = compare(*group_of(first), *group_of(second));
}

void Group_translate_ranks(GroupHandle from, int count, ArrayView auto ranks, GroupHandle to,
                           ArrayView auto results) {
  const mpi::SharedGroup source = group_of(from);
  const mpi::SharedGroup target = group_of(to);
  const auto translate = [&](int rank) {
    if (rank == mpi::kNobody) return rank;
    return or_undefined(target->rank_of(source->world_rank(checked_rank(rank, source->size()))));
  };
  if (checked_array_length(count) == 0) return;
  required(ranks);
  required(results);
  for (int i = 0; i < count; ++i) results.set(i, translate(ranks[i]));
}

void Group_union(GroupHandle first, GroupHandle second, GroupHandle* result) {
  required(result) = to_handle(mpi::union_of(*group_of(first), *group_of(second)),
                               session_behind(first == kGroupEmpty ? second : first));
}

void Group_intersection(GroupHandle first, GroupHandle second, GroupHandle* result) {
  required(result) =
      to_handle(mpi::intersection_of(*group_of(first), *group_of(second)), session_behind(first));
}

void Group_difference(GroupHandle first, GroupHandle second, GroupHandle* result) {
  required(result) =
      to_handle(mpi::difference_of(*group_of(first), *group_of(second)), session_behind(first));
}

void Group_incl(GroupHandle handle, int count, const int* ranks, GroupHandle* result) {
  const mpi::SharedGroup group = group_of(handle);
  required(result) = to_handle(group->including(listed_ranks(*group, count, ranks)), session_behind(handle));
}

void Group_excl(GroupHandle handle, int count, const int* ranks, GroupHandle* result) {
  const mpi::SharedGroup group = group_of(handle);
  required(result) = to_handle(group->excluding(listed_ranks(*group, count, ranks)), session_behind(handle));
}

template <typename Triplet>
void Group_range_incl(GroupHandle handle, int count, const Triplet* ranges, GroupHandle* result) {
  const mpi::SharedGroup group = group_of(handle);
  required(result) =
      to_handle(group->including(ranks_in_ranges(*group, count, ranges)), session_behind(handle));
}

template <typename Triplet>
void Group_range_excl(GroupHandle handle, int count, const Triplet* ranges, GroupHandle* result) {
  const mpi::SharedGroup group = group_of(handle);
  required(result) =
      to_handle(group->excluding(ranks_in_ranges(*group, count, ranges)), session_behind(handle));
}

void Group_free(GroupHandle* handle) {
  if (required(handle) != kGroupEmpty) {
    HeldGroup& slot = held(*handle);
    slot.group = nullptr;
    group_pool.release(slot);
  }
  *handle = kGroupNull;
}

}  // namespace
}  // namespace emu::shim
