// An ordered set of processes. It never changes, so all the ranks that hold it share one copy.
#pragma once

#include <memory>
#include <vector>

namespace emu::mpi {

class Group {
 public:
  static std::shared_ptr<const Group> range(int first, int size);
  static std::shared_ptr<const Group> of(std::vector<int> world_ranks);

  int size() const { return size_; }
  int world_rank(int rank) const { return listed_.empty() ? first_ + rank : listed_[rank]; }

 private:
  int size_ = 0;
  int first_ = 0;
  std::vector<int> listed_;
};

}  // namespace emu::mpi
