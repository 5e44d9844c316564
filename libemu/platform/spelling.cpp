#include "libemu/platform/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "libemu/base/format.h"

namespace emu {
namespace {

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

// Levenshtein's distance, ignoring case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  constexpr std::size_t kMostCompared = 256;
  from = from.substr(0, kMostCompared);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

bool is_inside_letter(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace

bool is_close(std::string_view word, std::string_view name) {
  return edit_distance(word, name) <= (name.size() + 2) / 3;
}

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  std::string_view head = text.substr(0, most / 2);
  std::string_view tail = text.substr(text.size() - most / 2);
  while (!head.empty() && is_inside_letter(text[head.size()])) head.remove_suffix(1);
  while (!tail.empty() && is_inside_letter(tail.front())) tail.remove_prefix(1);
  return format("{}[...]{}", head, tail);
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& known) {
  const auto distance = [&](std::string_view name) { return edit_distance(word, name); };
  const std::string_view nearest = *std::ranges::min_element(known, {}, distance);
  if (is_close(word, nearest)) return format("Did you mean \"{}\"?", nearest);

  std::string list;
  for (const std::string_view name : known) list += format("{}{}", list.empty() ? "" : ", ", name);
  return format("Use one of: {}.", list);
}

}  // namespace emu
