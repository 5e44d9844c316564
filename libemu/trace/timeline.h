// What a trace shows, as the recorders hand it to the writers.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "libemu/base/quantities.h"
#include "libemu/trace/files.h"

namespace emu::trace {

enum class Format { Json, Paje };

inline std::optional<Format> format_of(std::string_view path) {
  if (path.ends_with(".json")) return Format::Json;
  if (path.ends_with(".paje") || path.ends_with(".trace")) return Format::Paje;
  return std::nullopt;
}

enum class Category { Compute, Kernel, Mpi };

struct StateName {
  std::string text;
  Category category;
};

class Timeline {
 public:
  static constexpr int kCompute = 0;  // the number of that name

  // `shown` has an entry for each rank.
  Timeline(const std::string& path, std::vector<bool> shown, Seconds from, Seconds until,
           OnFailure on_failure)
      : shown(std::move(shown)), from(from), until(until), spool(path, on_failure) {
    number_of("compute", Category::Compute);
  }

  int number_of(std::string_view name, Category category) {
    auto& numbers = numbers_[static_cast<int>(category)];
    if (const auto known = numbers.find(name); known != numbers.end()) return known->second;
    names.push_back({std::string(name), category});
    return numbers[names.back().text] = static_cast<int>(names.size()) - 1;
  }

  // Spans are kept whole, so that a writer can tell the true length of one that the window cuts.
  void add_state(int rank, int name, Seconds begin, Seconds end) {
    if (shown[rank] && overlaps_window(begin, end)) spool.add({begin, end, name, rank});
  }

  void add_message(int sender, int receiver, Bytes size, Seconds begin, Seconds end) {
    if ((shown[sender] || shown[receiver]) && overlaps_window(begin, end))
      spool.add({begin, end, size, sender, receiver});
  }

  std::vector<bool> shown;
  const Seconds from;
  const Seconds until;
  std::deque<StateName> names;  // the keys below point into them
  Spool spool;

 private:
  // What merely touches the window is outside it, unless it takes no time.
  bool overlaps_window(Seconds begin, Seconds end) const {
    return begin == end ? begin >= from && end <= until : end > from && begin < until;
  }

  std::unordered_map<std::string_view, int> numbers_[3];
};

}  // namespace emu::trace
