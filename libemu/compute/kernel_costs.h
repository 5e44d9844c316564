// What a computational kernel costs, as a function of its dimensions.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu {

// Dimensions that a kernel lacks are 1. For a triangular solve or product, k is the order of the triangle.
struct KernelShape {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
};

// A polynomial in m, n and k, for the calls that exceed `above` in every dimension.
struct KernelRule {
  KernelShape above{-1, -1, -1};
  Seconds constant = 0;
  Seconds per_m = 0, per_n = 0, per_k = 0;
  Seconds per_mn = 0, per_mk = 0, per_nk = 0;
  Seconds per_mnk = 0;
};

struct KernelModel {
  std::vector<KernelRule> rules;  // the first that applies is used

  Seconds cost(KernelShape shape) const;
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
