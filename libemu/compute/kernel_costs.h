// What a computational kernel costs, as a function of its dimensions.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libemu/base/quantities.h"
#include "libemu/base/random.h"

namespace emu {

// Dimensions that a kernel lacks are 1. For a triangular solve or product, k is the order of the triangle.
struct KernelShape {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
};

// The bytes of a kernel's arrays, for each unit of these products of its shape.
struct KernelOperands {
  double read_mk = 0, read_nk = 0, read_kk = 0, read_mn = 0;
  double modified_mn = 0, modified_nk = 0;

  double only_read(KernelShape shape) const;
  double modified(KernelShape shape) const;
};

struct CorePlace {
  HostId host = 0;
  int socket = 0;
};

struct HostRange {
  HostId first = 0;
  HostId last = 0;

  bool operator==(const HostRange&) const = default;
};

// The standard deviation of a cost, in the same terms.
struct KernelDeviation {
  Seconds constant = 0;
  Seconds per_m = 0, per_n = 0, per_k = 0;
  Seconds per_mn = 0, per_mk = 0, per_nk = 0;
  Seconds per_mnk = 0;
};

// A polynomial in m, n and k, for the calls that exceed `above` in every dimension.
struct KernelRule {
  KernelShape above{-1, -1, -1};
  Seconds constant = 0;
  Seconds per_m = 0, per_n = 0, per_k = 0;
  Seconds per_mn = 0, per_mk = 0, per_nk = 0;
  Seconds per_mnk = 0;
  std::optional<KernelDeviation> deviation;
  std::vector<HostRange> hosts;  // all, if empty
  int socket = -1;               // any, if negative

  bool applies_everywhere() const { return hosts.empty() && socket < 0; }
  bool applies_on(CorePlace place) const;
};

struct KernelModel {
  std::vector<KernelRule> rules;  // the first that applies is used

  bool depends_on_place() const;
  KernelModel at(CorePlace place) const;

  // These ignore where a rule applies: ask a model that does not depend on the place, or one from at().
  const KernelRule* rule_for(KernelShape shape) const;
  Seconds cost(KernelShape shape) const;  // the mean
  Seconds draw_cost(KernelShape shape, Random& random) const;
};

struct KernelCosts {
  std::map<std::string, KernelModel, std::less<>> by_name;

  // Null if the platform does not model this kernel. Look a kernel up once, not at each call.
  const KernelModel* find(std::string_view name) const {
    const auto entry = by_name.find(name);
    return entry == by_name.end() ? nullptr : &entry->second;
  }
};

}  // namespace emu
