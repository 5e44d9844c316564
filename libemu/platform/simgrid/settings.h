// What a SimGrid file says in <config>, over the defaults of smpirun.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "libemu/platform/simgrid/draft.h"
#include "libemu/platform/xml.h"

namespace emu::simgrid {

class Settings {
 public:
  // Defaults are said to stand at `place`.
  explicit Settings(std::string place) : place_(std::move(place)) {}

  // As in SimGrid, the first <config> to set something wins, but a host's property wins over them all.
  void add(const Element& config, Draft& draft);
  void override_with(const Element& prop);

  // These count the setting as honoured.
  std::optional<Value> take(std::string_view name);
  Value take(std::string_view name, std::string_view fallback);

  // Writes all but what concerns the hosts, and names whatever has not been taken.
  void finish(Draft& draft);

 private:
  void write_messages(Draft& draft);
  void write_calls(Draft& draft);
  void write_collectives(Draft& draft);
  Value take_factors(std::string_view name, std::string_view later_name, std::string_view fallback,
                     Draft& draft);

  std::string place_;
  std::map<std::string, Value> values_;  // by canonical name; the path is the name as written
  std::vector<std::string_view> known_;
};

}  // namespace emu::simgrid
