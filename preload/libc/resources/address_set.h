#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

namespace emu::shim {

// Stretches of addresses, which may be removed in other pieces than they were added in.
class AddressSet {
 public:
  bool contains(const volatile void* address) const {
    const auto place = reinterpret_cast<std::uintptr_t>(address);
    const auto stretch = begin_by_end_.upper_bound(place);
    return stretch != begin_by_end_.end() && stretch->second <= place;
  }

  void add(const void* first, std::size_t size) {
    remove(first, size);
    const auto begin = reinterpret_cast<std::uintptr_t>(first);
    if (size > 0) begin_by_end_[begin + size] = begin;
  }

  // Returns how many of those bytes it had.
  std::size_t remove(const void* first, std::size_t size) {
    const auto begin = reinterpret_cast<std::uintptr_t>(first), end = begin + size;
    std::size_t removed = 0;
    for (auto stretch = begin_by_end_.upper_bound(begin);
         stretch != begin_by_end_.end() && stretch->second < end;) {
      const auto [its_end, its_begin] = *stretch;
      removed += std::min(end, its_end) - std::max(begin, its_begin);
      stretch = begin_by_end_.erase(stretch);
      if (its_begin < begin) begin_by_end_[begin] = its_begin;
      if (its_end > end) begin_by_end_[its_end] = end;
    }
    return removed;
  }

 private:
  std::map<std::uintptr_t, std::uintptr_t> begin_by_end_;
};

}  // namespace emu::shim
