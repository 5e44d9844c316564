// Groups and their handles.
#include "preload/bindings/mpi/comm/groups.h"

#include "libemu/base/pool.h"
#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/comm/arguments.h"

namespace emu::shim {
namespace {

struct HeldGroup {
  mpi::SharedGroup group;  // null once freed
  int owner = 0;
  std::uint32_t pool_index = 0;
};

Pool<HeldGroup>& group_pool = *new Pool<HeldGroup>;

HeldGroup& held(MPI_Group handle) {
  HeldGroup* slot = group_pool.find(index_in(handle, HandleKind::Group));
  const int owner = slot && slot->group ? slot->owner : mpi::kNobody;
  if (!slot || owner != current_rank()) raise_bad_handle(HandleKind::Group, handle, owner);
  return *slot;
}

}  // namespace

mpi::SharedGroup group_of(MPI_Group handle) {
  return handle == MPI_GROUP_EMPTY ? mpi::Group::range(0, 0) : held(handle).group;
}

MPI_Group to_handle(mpi::SharedGroup group) {
  if (group->size() == 0) return MPI_GROUP_EMPTY;
  HeldGroup& slot = group_pool.acquire();
  slot.group = std::move(group);
  slot.owner = current_rank();
  return make_handle(HandleKind::Group, slot.pool_index);
}

int compare(const mpi::Group& first, const mpi::Group& second) {
  if (&first == &second) return MPI_IDENT;
  return first.size() == second.size() && first.contains(second) ? MPI_SIMILAR : MPI_UNEQUAL;
}

namespace {

int or_undefined(int rank) { return rank < 0 ? MPI_UNDEFINED : rank; }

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

void Group_size(MPI_Group group, int* size) { required(size) = group_of(group)->size(); }

void Group_rank(MPI_Group group, int* rank) {
  required(rank) = or_undefined(group_of(group)->rank_of(current_rank()));
}

void Group_compare(MPI_Group first, MPI_Group second, int* result) {
  required(result) = compare(*group_of(first), *group_of(second));
}

void Group_translate_ranks(MPI_Group from, int count, const int* ranks, MPI_Group to, int* results) {
  const mpi::SharedGroup source = group_of(from);
  const mpi::SharedGroup target = group_of(to);
  std::ranges::transform(array_of(ranks, count), array_of(results, count).begin(), [&](int rank) {
    if (rank == MPI_PROC_NULL) return rank;
    return or_undefined(target->rank_of(source->world_rank(checked_rank(rank, source->size()))));
  });
}

void Group_union(MPI_Group first, MPI_Group second, MPI_Group* result) {
  required(result) = to_handle(mpi::union_of(*group_of(first), *group_of(second)));
}

void Group_intersection(MPI_Group first, MPI_Group second, MPI_Group* result) {
  required(result) = to_handle(mpi::intersection_of(*group_of(first), *group_of(second)));
}

void Group_difference(MPI_Group first, MPI_Group second, MPI_Group* result) {
  required(result) = to_handle(mpi::difference_of(*group_of(first), *group_of(second)));
}

void Group_incl(MPI_Group handle, int count, const int* ranks, MPI_Group* result) {
  const mpi::SharedGroup group = group_of(handle);
  required(result) = to_handle(group->including(listed_ranks(*group, count, ranks)));
}

void Group_excl(MPI_Group handle, int count, const int* ranks, MPI_Group* result) {
  const mpi::SharedGroup group = group_of(handle);
  required(result) = to_handle(group->excluding(listed_ranks(*group, count, ranks)));
}

template <typename Triplet>
void Group_range_incl(MPI_Group handle, int count, const Triplet* ranges, MPI_Group* result) {
  const mpi::SharedGroup group = group_of(handle);
  required(result) = to_handle(group->including(ranks_in_ranges(*group, count, ranges)));
}

template <typename Triplet>
void Group_range_excl(MPI_Group handle, int count, const Triplet* ranges, MPI_Group* result) {
  const mpi::SharedGroup group = group_of(handle);
  required(result) = to_handle(group->excluding(ranks_in_ranges(*group, count, ranges)));
}

void Group_free(MPI_Group* handle) {
  if (required(handle) != MPI_GROUP_EMPTY) {
    HeldGroup& slot = held(*handle);
    slot.group = nullptr;
    group_pool.release(slot);
  }
  *handle = MPI_GROUP_NULL;
}

}  // namespace
}  // namespace emu::shim

#include "preload/bindings/mpi/groups.exports.inc"
