#include "libemu/compute/kernel_costs.h"

#include <algorithm>

namespace emu {

Seconds KernelModel::cost(KernelShape shape) const {
  for (const KernelRule& rule : rules) {
    if (shape.m <= rule.above.m || shape.n <= rule.above.n || shape.k <= rule.above.k) continue;
    const auto m = static_cast<double>(shape.m);
    const auto n = static_cast<double>(shape.n);
    const auto k = static_cast<double>(shape.k);
    const Seconds time = rule.constant + rule.per_m * m + rule.per_n * n + rule.per_k * k +
                         rule.per_mn * (m * n) + rule.per_mk * (m * k) + rule.per_nk * (n * k) +
                         rule.per_mnk * (m * n * k);
    // A fitted polynomial may dip below zero for small shapes, and a clock must not go back.
    return std::max(time, 0.0);
  }
  return 0;
}

}  // namespace emu
