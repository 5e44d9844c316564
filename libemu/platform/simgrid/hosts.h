// The hosts of a SimGrid file, in the order in which it declares them.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "libemu/platform/simgrid/settings.h"

namespace emu::simgrid {

class Hosts {
 public:
  // Takes a <host>, a <cluster> or a <cabinet>, and returns the names that it adds.
  std::vector<std::string> add(const Element& element, Draft& draft);
  // For a cluster that is the whole platform. `room` is the number of hosts in its topology, or 0 for any.
  void add_only_cluster(const Element& cluster, std::int64_t room, Draft& draft);

  void finish(const std::string& place, Settings& settings, Draft& draft);

  // Whether every one of them has a wattage.
  bool have_power() const;

  // smpi/host-speed, in flop/s. Known once finished.
  double host_speed() const { return host_speed_; }

 private:
  struct Group {
    std::string place;
    std::int64_t count = 0;
    std::int64_t cores = 1;
    double speed = 0;
    std::optional<Value> power;
  };

  void add_group(const Element& element, std::int64_t count, Draft& draft);
  void add_name(const Element& element, const std::string& name, Draft& draft);

  std::vector<Group> groups_;
  std::unordered_set<std::string> names_;
  std::string last_name_;
  bool sorted_as_text_ = true;
  double host_speed_ = 0;
};

}  // namespace emu::simgrid
