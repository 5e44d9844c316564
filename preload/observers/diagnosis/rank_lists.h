// Says in a few words what is true of many ranks.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "libemu/base/format.h"

namespace emu::shim {

// For ascending ranks: "3 5", "0-16 18-99 (99 ranks)", "0,2..98 (50 ranks)", "1 4 6 9 ... (40 ranks)".
inline std::string list_ranks(std::span<const int> ranks) {
  constexpr int kMostItems = 4;
  std::string text;
  std::size_t first = 0;
  for (int item = 0; item < kMostItems && first < ranks.size(); ++item) {
    const int step = first + 1 < ranks.size() ? ranks[first + 1] - ranks[first] : 0;
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] - ranks[last] == step) ++last;
    if (last - first < (step == 1 ? 2 : 3)) last = first;
    text += format("{}{}", item == 0 ? "" : " ", ranks[first]);
    if (last > first)
      text += step == 1 ? format("-{}", ranks[last]) : format(",{}..{}", ranks[first + 1], ranks[last]);
    first = last + 1;
  }
  if (first < ranks.size()) text += " ...";
  return ranks.size() > kMostItems ? format("{} ({} ranks)", text, ranks.size()) : text;
}

struct Mode {
  int value = 0;
  std::size_t count = 0;
};

// Of several that are as common, that of the earliest rank.
template <typename Property>
Mode commonest(std::span<const int> ranks, Property property) {
  std::vector<int> values(ranks.size());
  std::ranges::transform(ranks, values.begin(), property);
  std::ranges::sort(values);
  Mode mode;
  for (const int rank : ranks) {
    const auto [first, end] = std::equal_range(values.begin(), values.end(), property(rank));
    if (const auto count = static_cast<std::size_t>(end - first); count > mode.count) mode = {*first, count};
  }
  return mode;
}

}  // namespace emu::shim
