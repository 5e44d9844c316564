#include "libemu/compute/kernel_costs.h"

#include <algorithm>

#include "libemu/base/noise.h"

namespace emu {
namespace {

// A rule and its deviation have the same terms.
template <typename Terms>
Seconds evaluate(const Terms& terms, KernelShape shape) {
  const auto m = static_cast<double>(shape.m);
  const auto n = static_cast<double>(shape.n);
  const auto k = static_cast<double>(shape.k);
  const Seconds time = terms.constant + terms.per_m * m + terms.per_n * n + terms.per_k * k +
                       terms.per_mn * (m * n) + terms.per_mk * (m * k) + terms.per_nk * (n * k) +
                       terms.per_mnk * (m * n * k);
  // A fitted polynomial may dip below zero for small shapes, and a clock must not go back.
  return std::max(time, 0.0);
}

}  // namespace

bool KernelRule::applies_on(CorePlace place) const {
  const auto holds = [&](HostRange range) { return range.first <= place.host && place.host <= range.last; };
  return (socket < 0 || socket == place.socket) && (hosts.empty() || std::ranges::any_of(hosts, holds));
}

const KernelRule* KernelModel::rule_for(KernelShape shape) const {
  for (const KernelRule& rule : rules)
    if (shape.m > rule.above.m && shape.n > rule.above.n && shape.k > rule.above.k) return &rule;
  return nullptr;
}

Seconds KernelModel::cost(KernelShape shape) const {
  const KernelRule* rule = rule_for(shape);
  return rule ? evaluate(*rule, shape) : 0;
}

Seconds KernelModel::draw_cost(KernelShape shape, Random& random) const {
  const KernelRule* rule = rule_for(shape);
  if (!rule) return 0;
  const Seconds mean = evaluate(*rule, shape);
  if (!rule->deviation) return mean;
  // Cutting negative draws off would raise the mean, so the deviation gives way instead.
  return mean + std::min(evaluate(*rule->deviation, shape), mean / -kLeastNoise) * draw_noise(random);
}

bool KernelModel::depends_on_place() const {
  return std::ranges::any_of(rules, [](const KernelRule& rule) { return !rule.applies_everywhere(); });
}

KernelModel KernelModel::at(CorePlace place) const {
  KernelModel local;
  for (const KernelRule& rule : rules)
    if (rule.applies_on(place)) local.rules.push_back(rule);
  return local;
}

double KernelOperands::only_read(KernelShape shape) const {
  const auto m = static_cast<double>(shape.m), n = static_cast<double>(shape.n),
             k = static_cast<double>(shape.k);
  return (read_mk * m + read_nk * n + read_kk * k) * k + read_mn * m * n;
}

double KernelOperands::modified(KernelShape shape) const {
  return (modified_mn * static_cast<double>(shape.m) + modified_nk * static_cast<double>(shape.k)) *
         static_cast<double>(shape.n);
}

}  // namespace emu
