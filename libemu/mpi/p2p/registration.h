// A card sends straight from memory that has been registered with it. The library remembers only so many
// buffers, and registers the others anew each time.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace emu::mpi {

class Registrations {
 public:
  // True if it was not known. It then takes the place of the one that was used longest ago.
  bool admit(int rank, const void* buffer, std::size_t room) {
    std::vector<const void*>& known = latest_last_[rank];
    const auto found = std::ranges::find(known, buffer);
    const bool is_new = found == known.end();
    if (!is_new || known.size() == room) known.erase(is_new ? known.begin() : found);
    known.push_back(buffer);
    return is_new;
  }

 private:
  std::unordered_map<int, std::vector<const void*>> latest_last_;
};

}  // namespace emu::mpi
