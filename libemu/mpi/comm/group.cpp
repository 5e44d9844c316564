#include "libemu/mpi/comm/group.h"

namespace emu::mpi {

std::shared_ptr<const Group> Group::range(int first, int size) {
  auto group = std::make_shared<Group>();
  group->first_ = first;
  group->size_ = size;
  return group;
}

std::shared_ptr<const Group> Group::of(std::vector<int> world_ranks) {
  auto group = std::make_shared<Group>();
  group->size_ = static_cast<int>(world_ranks.size());
  group->listed_ = std::move(world_ranks);
  return group;
}

}  // namespace emu::mpi
