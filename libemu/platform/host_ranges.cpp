#include "libemu/platform/host_ranges.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/spelling.h"

namespace emu {
namespace {

// A name has so many brackets at most, which bounds the work on a runaway line.
constexpr int kMostBrackets = 8;

struct NumberRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  std::size_t digits = 0;  // of the first, to which all are padded with zeros
};

[[noreturn]] void refuse_host_list(std::string_view item, std::string_view cause) {
  throw InputError(format("\"{}\" {}. Write a list as in gpu[08-10,12].", shortened(item), cause));
}

std::vector<NumberRange> ranges_in(std::string_view inside, std::string_view item) {
  const auto number = [&](std::string_view text) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size())
      refuse_host_list(item, format("has \"{}\" in place of a number", shortened(text)));
    return value;
  };
  std::vector<NumberRange> ranges;
  for (const std::string_view range : split_host_list(inside)) {
    const std::size_t dash = range.find('-');
    const std::string_view first = range.substr(0, dash);
    const std::string_view last = dash == std::string_view::npos ? first : range.substr(dash + 1);
    ranges.push_back({number(first), number(last), first.size()});
    if (ranges.back().last < ranges.back().first) refuse_host_list(item, "has a range that descends");
  }
  return ranges;
}

std::vector<std::string> expand_item(std::string_view item, std::size_t room, std::size_t most) {
  if (std::ranges::count(item, '[') > kMostBrackets) refuse_host_list(item, "has too many brackets");
  std::vector<std::string> names(1);
  for (std::string_view rest = item; !rest.empty();) {
    const std::size_t open = rest.find('['), close = rest.find(']');
    const bool is_last = open == std::string_view::npos;
    if (close < open || is_last != (close == std::string_view::npos))
      refuse_host_list(item, "has a bracket without its partner");
    for (std::string& name : names) name += rest.substr(0, open);
    if (is_last) break;
    const std::vector<NumberRange> ranges = ranges_in(rest.substr(open + 1, close - open - 1), item);
    std::uint64_t count = 0;
    for (const NumberRange& range : ranges) count += std::uint64_t{range.last} - range.first + 1;
    if (count > room / names.size()) refuse_host_list(item, format("makes more than {} hosts", most));
    std::vector<std::string> longer;
    for (const std::string& name : names)
      for (const NumberRange& range : ranges)
        for (std::uint64_t number = range.first; number <= range.last; ++number) {
          const std::string digits = std::to_string(number);
          longer.push_back(name);
          longer.back().append(range.digits - std::min(range.digits, digits.size()), '0').append(digits);
        }
    names = std::move(longer);
    rest.remove_prefix(close + 1);
  }
  return names;
}

}  // namespace

std::vector<std::string_view> split_host_list(std::string_view list) {
  std::vector<std::string_view> items;
  bool is_inside = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == '[' || list[at] == ']') is_inside = list[at] == '[';
    if (list[at] != ',' || is_inside) continue;
    items.push_back(list.substr(start, at - start));
    start = at + 1;
  }
  items.push_back(list.substr(start));
  return items;
}

std::vector<std::string> expand_host_list(std::string_view list, std::size_t most) {
  constexpr std::size_t kMostBytes = 1 << 30;
  std::vector<std::string> names;
  for (const std::string_view item : split_host_list(list)) {
    if (item.empty()) continue;
    if (names.size() == most) refuse_host_list(item, format("makes more than {} hosts", most));
    // Each name repeats all the text outside the brackets, so long ones could fill the memory.
    const std::size_t repeated = std::min(item.find('['), item.size()) + item.size() - (item.rfind(']') + 1);
    const std::size_t room = std::min(most - names.size(), kMostBytes / (repeated + 1));
    for (std::string& name : expand_item(item, room, std::min(most, names.size() + room)))
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace emu
