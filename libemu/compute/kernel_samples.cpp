#include "libemu/compute/kernel_samples.h"

#include <bit>
#include <map>
#include <tuple>

#include "libemu/base/format.h"

namespace emu {
namespace {

// From here on, neither a call's overhead nor the remainder of an unrolled loop shows.
constexpr std::int64_t kLargeSize = 1024;

// Fits in 7 bits.
std::uint64_t class_number(std::uint64_t floor) {
  const int doublings = static_cast<int>(std::bit_width(floor)) - 1;
  return 4 * doublings + ((floor << 2 >> doublings) & 3);
}

struct Rule {
  Seconds time = 0;
  double work = 0;
  std::int64_t calls = 0, samples = 0;
};

std::string bounds(std::int64_t m, std::int64_t n, std::int64_t k) {
  std::string text;
  for (const auto& [name, floor] : {std::pair{'m', m}, {'n', n}, {'k', k}})
    if (floor > 1) text += format("{}{} = {}", text.empty() ? "" : ", ", name, floor - 1);
  return format("above = {{ {} }}, ", text);
}

}  // namespace

std::int64_t class_floor(std::int64_t size) {
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size)));
  if (power >= kLargeSize) return power;
  return power < 4 ? size : size & -(power / 4);
}

double KernelSamples::work(KernelShape shape) const {
  return static_cast<double>(is_banded_ ? 1 : shape.m) * static_cast<double>(shape.n) *
         static_cast<double>(shape.k);
}

KernelSamples::ShapeClass& KernelSamples::count_call(KernelShape shape, std::uint16_t variant, int rank) {
  const KernelShape floor{class_floor(shape.m), class_floor(shape.n), class_floor(shape.k)};
  std::uint64_t key = static_cast<std::uint64_t>(rank) << 16 | variant;
  for (const std::int64_t size : {floor.m, floor.n, floor.k}) key = key << 7 | class_number(size);
  ShapeClass& found = classes_[key];
  found.floor = floor;
  ++found.calls;
  found.work += work(shape);
  return found;
}

// A call takes the first rule whose bounds it exceeds. With the largest floors first, that is the rule of its
// own class, or else of the largest class below it.
std::string KernelSamples::as_rules(std::string_view name, double speed) const {
  std::map<std::tuple<double, std::int64_t, std::int64_t, std::int64_t>, Rule, std::greater<>> rules;
  for (const auto& [key, shapes] : classes_) {
    if (shapes.estimate.samples() == 0) continue;
    const auto [m, n, k] = shapes.floor;
    Rule& rule = rules[{KernelSamples().work(shapes.floor), m, n, k}];
    rule.time += shapes.estimate.mean() * shapes.work;
    rule.work += shapes.work;
    rule.calls += shapes.calls;
    rule.samples += shapes.estimate.samples();
  }
  if (rules.empty()) return "";

  std::string text = format("{} = [\n", name);
  for (const auto& [floor, rule] : rules) {
    const auto [product, m, n, k] = floor;
    const bool is_last = floor == rules.rbegin()->first;
    text += format("  {{ {}{} = \"{:.5g} ps\" }},  # {} of {} calls sampled\n",
                   is_last ? "" : bounds(m, n, k), is_banded_ ? "per_nk" : "per_mnk",
                   rule.time / rule.work / speed * 1e12, rule.samples, rule.calls);
  }
  return text + "]\n";
}

}  // namespace emu
