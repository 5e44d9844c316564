#include "tests/libemu/naive_sharing.h"

#include <algorithm>

#include "libemu/base/quantities.h"

namespace naive {

using emu::kInfinity;

std::vector<double> rates(std::vector<double> capacities, const std::vector<Flow>& flows) {
  std::vector<double> result(flows.size(), 0);
  for (;;) {
    std::vector<double> weights(capacities.size(), 0);
    for (std::size_t i = 0; i < flows.size(); ++i)
      if (result[i] == 0)
        for (const unsigned link : flows[i].links) weights[link] += flows[i].weight;

    double level = kInfinity;
    unsigned fullest = 0;
    for (unsigned link = 0; link < capacities.size(); ++link) {
      if (weights[link] == 0 || capacities[link] / weights[link] >= level) continue;
      level = capacities[link] / weights[link];
      fullest = link;
    }
    if (level == kInfinity) return result;

    for (std::size_t i = 0; i < flows.size(); ++i) {
      if (result[i] != 0 || std::ranges::count(flows[i].links, fullest) == 0) continue;
      result[i] = level * flows[i].weight;
      for (const unsigned link : flows[i].links) capacities[link] -= result[i];
    }
  }
}

std::vector<double> finishing_times(const std::vector<double>& capacities, std::vector<Flow> flows) {
  std::vector<double> finish(flows.size(), kInfinity);
  for (double now = 0; now < kInfinity;) {
    std::vector<Flow> active;
    std::vector<std::size_t> numbers;
    double next = kInfinity;
    for (std::size_t i = 0; i < flows.size(); ++i) {
      if (flows[i].start > now) {
        next = std::min(next, flows[i].start);
      } else if (finish[i] == kInfinity) {
        active.push_back(flows[i]);
        numbers.push_back(i);
      }
    }
    const std::vector<double> rate = rates(capacities, active);
    for (std::size_t i = 0; i < active.size(); ++i) next = std::min(next, now + active[i].bytes / rate[i]);
    for (std::size_t i = 0; i < active.size(); ++i) {
      if (now + active[i].bytes / rate[i] <= next) finish[numbers[i]] = next;
      flows[numbers[i]].bytes -= rate[i] * (next - now);
    }
    now = next;
  }
  return finish;
}

}  // namespace naive
