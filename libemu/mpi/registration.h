// A card sends straight from memory that has been registered with it. The library remembers only so many
// buffers, and registers the others anew each time.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace emu::mpi {

class Registrations {
 public:
  // True if it takes the place of another: the one that was used longest ago.
  bool displaces(int rank, const void* buffer, std::size_t room) {
    std::vector<const void*>& known = latest_last_[rank];
    const auto found = std::ranges::find(known, buffer);
    const bool needs_room = found == known.end() && known.size() == room;
    if (needs_room || found != known.end()) known.erase(needs_room ? known.begin() : found);
    known.push_back(buffer);
    return needs_room;
  }

 private:
  std::unordered_map<int, std::vector<const void*>> latest_last_;
};

}  // namespace emu::mpi
