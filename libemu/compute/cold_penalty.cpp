#include "libemu/compute/cold_penalty.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "libemu/base/random.h"

namespace emu {
namespace {

constexpr std::size_t kMostKept = 256;
constexpr std::size_t kPointsInBand = 15;

std::vector<float> sorted(std::vector<float> values) {
  std::ranges::sort(values);
  return values;
}

float quantile(const std::vector<float>& sorted, double share) {
  return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size()))];
}

}  // namespace

// The nth cold burst and the nth warm one share their fate, so both samples cover the same phases.
void ColdPenalty::Sample::add(double length) {
  constexpr std::uint64_t kLongestMemory = 16 * kMostKept;
  ++offered;
  if (lengths.size() < kMostKept) return lengths.push_back(static_cast<float>(length));
  const std::uint64_t place = Random(offered, 0).below(std::min(offered, kLongestMemory));
  if (place < kMostKept) lengths[place] = static_cast<float>(length);
}

void ColdPenalty::add_warm(double length) {
  warm_.add(length);
  if (warm_.offered % (warm_.offered < 64 ? 4 : 32) == 0) fit();
}

void ColdPenalty::fit() {
  constexpr std::size_t kFewestToJudge = 8;
  const std::size_t count = std::min(cold_.lengths.size(), warm_.lengths.size());
  if (count < kFewestToJudge) return;
  const std::vector<float> cold = sorted(cold_.lengths), warm = sorted(warm_.lengths);
  const std::size_t bands = std::max<std::size_t>(count / kPointsInBand, 1);
  bands_.clear();
  for (std::size_t band = 0; band < bands; ++band) {
    // Where one size of work ends and the next begins, a few points compare the two. The median skips them.
    std::array<float, kPointsInBand> lengths{}, penalties{};
    for (std::size_t i = 0; i < kPointsInBand; ++i) {
      const double share =
          (static_cast<double>(band * kPointsInBand + i) + 0.5) / static_cast<double>(bands * kPointsInBand);
      lengths[i] = quantile(cold, share);
      penalties[i] = lengths[i] - quantile(warm, share);
    }
    std::ranges::sort(penalties);
    bands_.push_back({lengths[kPointsInBand / 2], std::max(penalties[kPointsInBand / 2], 0.0F)});
  }
}

std::optional<double> ColdPenalty::in(double length) const {
  if (bands_.empty()) return std::nullopt;
  if (length <= 0) return 0;
  const auto above = std::ranges::lower_bound(bands_, length, {}, &Band::length);
  // What a burst takes beyond all the others is work, or noise.
  if (above == bands_.end()) return bands_.back().penalty;
  const Band below = above == bands_.begin() ? Band{0, 0} : above[-1];
  const double way = (length - below.length) / (above->length - below.length);
  return std::lerp(double{below.penalty}, double{above->penalty}, way);
}

}  // namespace emu
