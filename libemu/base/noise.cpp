#include "libemu/base/noise.h"

#include <array>
#include <cmath>
#include <numbers>

namespace emu {
namespace {

// A table of quantiles costs one load a draw, where a logarithm and a cosine would cost as much as an event.
constexpr int kQuantiles = 1024;
using Table = std::array<float, kQuantiles>;

double half_normal_quantile(double probability) {
  double low = 0;
  double high = 8;
  for (int step = 0; step < 32; ++step) {
    const double middle = (low + high) / 2;
    (std::erf(middle / std::numbers::sqrt2) < probability ? low : high) = middle;
  }
  return low;
}

// Scaled by the table's own moments, so that cutting off the tail biases nothing.
Table make_table() {
  Table table;
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < kQuantiles; ++i) {
    const double value = table[i] = static_cast<float>(half_normal_quantile((i + 0.5) / kQuantiles));
    sum += value;
    squares += value * value;
  }
  const double mean = sum / kQuantiles;
  const double deviation = std::sqrt(squares / kQuantiles - mean * mean);
  for (float& value : table) value = static_cast<float>((value - mean) / deviation);
  return table;
}

}  // namespace

double draw_noise(Random& random) {
  static const Table table = make_table();
  return table[random.below(kQuantiles)];
}

}  // namespace emu
