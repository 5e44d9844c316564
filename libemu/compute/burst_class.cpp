#include "libemu/compute/burst_class.h"

#include <array>
#include <cmath>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

namespace emu {
namespace {

// Reading the clock varies by as much, and a processor overlaps so little code with the calls around it.
constexpr double kResolution = 40;
constexpr double kSurelyCode = 250;

constexpr std::size_t kFewestToJudge = 5;
constexpr double kSameWork = 1.04;     // the same code takes this much longer now and then, on a quiet core
constexpr double kTightSpread = 1.12;  // of the quiet bursts of a class that always does the same
constexpr double kQuietContention = 0.05;
constexpr double kMostSlowdown = 1.65;        // that a neighbour on the core causes unseen
constexpr double kMostSlowdownWhenCold = 20;  // as if each load from a cache came from memory
constexpr double kMostTakenOffSharply = 0.25;
constexpr double kScatterOfCold = 3;  // one burst may lose so much more to it than the others do
constexpr double kLongestStall = 2e6;
constexpr double kLongestStallUnderContention =
    12e6;  // a busy hypervisor can take most of the core for so long
constexpr double kLongestInterrupt = 25e3;

// The latest values.
template <typename T, std::size_t kSize>
class Recent {
 public:
  void add(T value) { values_[count_++ % kSize] = value; }
  std::size_t count() const { return count_; }
  std::size_t size() const { return std::min(count_, kSize); }

  std::span<const T> sorted_into(std::array<T, kSize>& copy) const {
    copy = values_;
    std::sort(copy.begin(), copy.begin() + size());
    return {copy.data(), size()};
  }

 private:
  std::array<T, kSize> values_{};
  std::size_t count_ = 0;
};

template <typename T>
T quantile(std::span<const T> sorted, double share) {
  return sorted[std::lround(share * static_cast<double>(sorted.size() - 1))];
}

// What the latest quiet values say of the next.
class Spread {
 public:
  void add(double value) {
    recent_.add(static_cast<float>(value));
    if (recent_.count() > kWindow && recent_.count() % 4 != 0) return;
    std::array<float, kWindow> copy;
    const std::span<const float> sorted = recent_.sorted_into(copy);
    least = sorted.front();
    high = quantile(sorted, 0.9);
    const double low = quantile(sorted, 0.15);
    const bool is_tight_now = quantile(sorted, 0.7) < kTightSpread * low;
    // A storm on the host passes, and does not make the work vary.
    constexpr double kMostLooksAveraged = 512;
    if (sorted.size() >= kFewestToJudge)
      tight_share_ += (is_tight_now - tight_share_) / std::clamp(++looks_ / 2, 1.0, kMostLooksAveraged);
    const bool was_tight = std::exchange(is_tight, tight_share_ > 0.5);
    if (is_tight_now || !was_tight || median < least)
      median =
          std::min(quantile(sorted, 0.45), is_tight ? static_cast<float>(kSameWork * low) : sorted.back());
  }
  std::size_t count() const { return recent_.count(); }

  double least = 0, median = 1, high = 0;
  bool is_tight = false;

 private:
  static constexpr std::size_t kWindow = 48;
  Recent<float, kWindow> recent_;
  double looks_ = 0;
  double tight_share_ = 0;
};

// The most that work which really varies is likely to reach. The last hundredths of the values are the
// host's, so the tail is continued from the way it thins out before them.
class Ceiling {
 public:
  void add(double value) {
    recent_.add(static_cast<float>(value));
    if (recent_.count() % 64 != 0) return;
    std::array<float, kWindow> copy;
    const std::span<const float> sorted = recent_.sorted_into(copy);
    // Each has three tenths as many values above it as the one before.
    const double low = quantile(sorted, 0.67), middle = quantile(sorted, 0.9), high = quantile(sorted, 0.97);
    const double shrinking = middle > low ? std::min((high - middle) / (middle - low), 1.2) : 1;
    height = high + (high - middle) * shrinking * (1 + shrinking * (1 + shrinking));
  }

  double height = 0;  // until there are enough values

 private:
  static constexpr std::size_t kWindow = 512;
  Recent<float, kWindow> recent_;
};

// How much a busy neighbour on the core slows this code: nothing if it waits for its own results, and by half
// if it keeps the core full.
class Sensitivity {
 public:
  void add(const Burst& burst) {
    quiet_count_ += burst.contention <= kQuietContention;
    recent_.add({static_cast<float>(burst.contention), static_cast<float>(burst.length)});
    if (recent_.count() >= 6 && (recent_.count() <= 16 || recent_.count() % 16 == 0)) fit();
  }

  bool is_known() const { return weight_ > kWeightOfGuess; }
  double slope() const { return slope_; }

  // On a host that is never quiet, the calmest moments must do.
  bool is_quiet(double contention) const { return contention <= std::max(kQuietContention, calm_); }

 private:
  static constexpr std::size_t kWindow = 96;
  static constexpr double kWeightOfGuess = 0.25;
  using Sample = std::pair<float, float>;

  static Sample middle_of(std::span<const Sample> samples) {
    std::array<float, kWindow> lengths{};
    const auto end = std::ranges::transform(samples, lengths.begin(), &Sample::second).out;
    const auto middle = lengths.begin() + (std::ssize(samples) - 1) / 2;
    std::nth_element(lengths.begin(), middle, end);
    return {quantile(samples, 0.5).first, *middle};
  }

  void fit() {
    constexpr double kLeastContrast = 0.25;
    constexpr double kSteepest = 1.2;
    constexpr double kMostFitsAveraged = 16;
    std::array<Sample, kWindow> copy;
    const std::span<const Sample> sorted = recent_.sorted_into(copy);
    calm_ = sorted.size() == kWindow && 50 * quiet_count_ < recent_.count() ? quantile(sorted, 0.1).first : 0;
    const auto count_below = [&](double contention) {
      return static_cast<std::size_t>(
          std::ranges::count_if(sorted, [&](const Sample& sample) { return sample.first <= contention; }));
    };
    const std::size_t calm = std::max<std::size_t>(count_below(std::max(kQuietContention, calm_)), 3);
    const std::size_t busy = std::max<std::size_t>((sorted.size() - std::min(calm, sorted.size())) / 2, 3);
    const auto [low, short_length] = middle_of(sorted.first(calm));
    const auto [high, long_length] = middle_of(sorted.last(busy));
    if (high - low < kLeastContrast) return;
    const double rise = (long_length - short_length) / (high - low);
    const double slope = rise / std::max<double>(short_length - rise * low, short_length / 2);
    // A few bursts that differ in their work give any slope at all, so the first fits count for little.
    const double weight = static_cast<double>(std::min(calm, busy)) / 16;
    weight_ = std::min(weight_ + weight, kMostFitsAveraged);
    mean_ += (std::clamp(slope, -kSteepest, kSteepest) - mean_) * std::min(1.0, weight / weight_);
    slope_ = std::max(mean_, 0.0);
  }

  Recent<Sample, kWindow> recent_;
  std::size_t quiet_count_ = 0;
  double calm_ = 0;
  double weight_ = kWeightOfGuess;
  double mean_ = 0;
  double slope_ = 0;
};

// The sizes by which bursts have exceeded what was expected. Noise thins out smoothly with size, so a peak is
// work: some rank, never the same, does twice as much.
class Excesses {
 public:
  // Returns what to charge: 0 if it is no known peak. `step` counts the rank's bursts in the class.
  double work_in(double length, double deflated, double expected, bool is_quiet, double time_of_class,
                 std::uint32_t step) {
    const double unit = std::max(expected, BurstClass::kShort);
    if (is_quiet) {
      const int place = place_of(deflated, expected);
      ++bins_[place].count;
      if (deflated < kTightSpread * unit) return 0;
      const double peak = count_in(place - 1, place + 1);
      const double beside = std::max(count_in(place - 13, place - 2), count_in(place + 2, place + 13)) / 4;
      bins_[place].is_peak = peak > 3 + 3 * beside + 4 * std::sqrt(beside) &&
                             is_too_much_for_host(deflated - expected, peak, time_of_class);
      if (bins_[place].is_peak) return deflated + repay(place, deflated - expected, step);
    }
    // Noise strikes the bursts of a peak too. Only a peak that noise alone seldom reaches is recognised then.
    for (auto bin = bins_.upper_bound(place_of(kSameWork * length, expected)); bin != bins_.begin();) {
      const double size = unit * std::exp((--bin)->first * kBinWidth);
      if (size < deflated / (is_quiet ? kTightSpread : kMostSlowdown)) break;
      if (bin->second.is_peak && size > kMostSlowdown * expected)
        return size + repay(bin->first, size - expected, step);
    }
    return 0;
  }

  void forgive(double deflated, double expected, std::uint32_t step) {
    Bin& bin = bins_[place_of(deflated, expected)];
    bin.last_forgiven = deflated - expected;
    if (std::exchange(bin.last_step, step) != step) bin.forgiven += bin.last_forgiven;
  }

 private:
  static constexpr double kBinWidth = 0.01;

  static int place_of(double deflated, double expected) {
    return static_cast<int>(
        std::lround(std::log(deflated / std::max(expected, BurstClass::kShort)) / kBinWidth));
  }

  struct Bin {
    std::uint32_t count = 0;
    bool is_peak = false;
    double forgiven = 0;  // once for each step, since the bursts of a step run side by side
    double last_forgiven = 0;
    std::uint32_t last_step = 0;
  };

  // A host has short chores of its own, which return at one size too.
  static bool is_too_much_for_host(double excess, double count, double time) {
    constexpr double kLongestChore = 150e3;
    constexpr double kShareOfInterrupts = 0.02, kShareOfOtherChore = 4e-4;
    return excess > kLongestChore ||
           (count - 2) * excess >
               (excess > kLongestInterrupt ? kShareOfOtherChore : kShareOfInterrupts) * time;
  }

  // The first bursts of a peak were taken for noise. Those of earlier steps are charged now, a few at a time.
  double repay(int place, double excess, std::uint32_t step) {
    double paid = 0;
    for (auto bin = bins_.lower_bound(place - 3); bin != bins_.end() && bin->first <= place + 3; ++bin) {
      double& owed = bin->second.forgiven;
      if (bin->second.last_step == step)
        owed = std::max(owed - std::exchange(bin->second.last_forgiven, 0), 0.0);
      const double part = std::min(owed, 4 * excess - paid);
      owed -= part;
      paid += part;
    }
    return paid;
  }

  double count_in(int first, int last) const {
    double count = 0;
    for (auto bin = bins_.lower_bound(first); bin != bins_.end() && bin->first <= last; ++bin)
      count += bin->second.count;
    return count;
  }

  std::map<int, Bin> bins_;
};

struct RankHistory {
  // Among a thousand ranks some meet noise a few times in a row, so one that has kept up needs more proof.
  bool lags() const { return slow_in_a_row >= (has_kept_up ? 8 : 3); }

  void add(double length, double usual) {
    slow_in_a_row = length > kSameWork * usual ? slow_in_a_row + 1 : 0;
    has_kept_up |= slow_in_a_row == 0;
    quiet.add(static_cast<float>(length));
    std::array<float, 4> copy;
    const std::span<const float> sorted = quiet.sorted_into(copy);
    least = sorted.front();
    const auto pair =
        std::ranges::adjacent_find(sorted, [](float low, float high) { return high < kSameWork * low; });
    level = pair == sorted.end() ? 0 : *pair;
  }

  Recent<float, 4> quiet;
  float least = 0;
  float level = 0;  // 0 unless two of them agree
  std::uint32_t visits = 0;
  std::uint32_t stalls = 0;
  std::uint32_t slow_in_a_row = 0;
  bool has_kept_up = false;
};

}  // namespace

struct BurstClass::Kin : Spread {};

class BurstClass::History {
 public:
  explicit History(Kin& kin) : kin_(kin) {}

  double work_in(const Burst& burst, HostNoise& noise, std::uint64_t short_count, double short_mean) {
    RankHistory& own = ranks_[burst.rank];
    if (sensitivity.is_known()) noise.add_slope(sensitivity.slope(), burst.length);
    const double deflated = burst.length / slowdown(burst.contention, noise);
    const bool is_blurred = burst.is_cold || burst.taken_off > kMostTakenOffSharply * burst.length;
    const bool is_quiet = !is_blurred && sensitivity.is_quiet(burst.contention);
    ++count_;
    ++own.visits;
    is_mostly_short = short_count > 4 * count_;
    if (is_quiet) time_ += burst.length;
    // The time that passes around a short burst is mostly the emulator's.
    const double time_of_class = time_ + static_cast<double>(short_count) * (short_mean + kSurelyCode);

    const double expected = is_mostly_short
                                ? short_mean
                                : std::min(expect(own, burst, deflated, is_quiet), most_by_kin(deflated));
    if (!is_blurred && !is_mostly_short) sensitivity.add(burst);
    if (is_quiet && !is_mostly_short) {
      all.add(deflated);
      kin_.add(deflated);
      if (!all.is_tight) ceiling_.add(deflated);
      if (own.level > 0) drift_.add(deflated / own.level);
      own.add(deflated, all.median);
    }
    // Noise never shortens a burst.
    if (burst.length * kSameWork < expected) return deflated;
    if (deflated <= kSameWork * expected + kScatterOfCold * burst.taken_off) return expected;
    if (burst.is_cold && deflated <= kMostSlowdownWhenCold * expected + kLongestInterrupt) return expected;
    if (const double work =
            excesses_.work_in(burst.length, deflated, expected, is_quiet, time_of_class, own.visits);
        work > 0)
      return work;
    if (deflated > kMostSlowdown * expected && !is_stall(own, deflated - expected, is_quiet, noise))
      return deflated;
    if (is_quiet || deflated > kMostSlowdown * expected) excesses_.forgive(deflated, expected, own.visits);
    return expected;
  }

  double slowdown(double contention, const HostNoise& noise) const {
    return 1 + contention * (sensitivity.is_known() ? sensitivity.slope() : noise.usual_slope());
  }

  Sensitivity sensitivity;
  Spread all;
  bool is_mostly_short = false;

 private:
  double expect(const RankHistory& own, const Burst& burst, double deflated, bool is_quiet) const {
    if (all.count() < kFewestToJudge) {
      if (is_quiet || all.count() == 0) return deflated;
      return all.least > burst.length / 2 && all.least < deflated ? all.least : deflated;
    }
    const double own_level = own.level * drift_.median;
    if (all.is_tight) {
      const bool is_slower = own.lags() && own.least * drift_.median > kSameWork * all.median;
      const bool is_faster = own_level * kSameWork < all.median && drift_.is_tight;
      return own.level > 0 && (is_slower || is_faster) ? own_level : all.median;
    }
    if (drift_.is_tight && own.level > 0) return own_level;
    // The work really varies, so the burst is believed unless it is far beyond all others.
    const double ceiling = ceiling_.height > 0 ? ceiling_.height : 2 * all.high - all.median;
    return std::min(deflated, is_quiet ? std::max(ceiling, all.high) : all.high);
  }

  double most_by_kin(double deflated) const {
    constexpr std::size_t kFewestToStandAlone = 32;
    const bool is_young =
        all.count() < kFewestToStandAlone && kin_.count() >= kFewestToJudge + 4 * all.count();
    const bool may_be_alike =
        kin_.is_tight && deflated < kMostSlowdown * kin_.median && deflated - kin_.median < kLongestStall;
    return is_young && may_be_alike ? std::max(kin_.median, all.least) : HUGE_VAL;
  }

  bool is_stall(RankHistory& own, double excess, bool is_quiet, HostNoise& noise) {
    if (excess > (is_quiet ? kLongestStall : kLongestStallUnderContention)) return false;
    if (excess > kLongestInterrupt) {
      const double on_other_ranks =
          static_cast<double>(stalls_++ - own.stalls) / static_cast<double>(ranks_.size());
      if (++own.stalls > 2 + 5 * on_other_ranks && ranks_.size() > 1) return false;
    }
    return noise.explains_stall(excess);
  }

  Kin& kin_;
  std::uint64_t count_ = 0;
  std::uint64_t stalls_ = 0;
  double time_ = 0;  // of the quiet ones
  Spread drift_;     // of bursts over their rank's level
  Ceiling ceiling_;
  Excesses excesses_;
  std::unordered_map<int, RankHistory> ranks_;
};

BurstClass::BurstClass(const BurstClass* relative)
    : kin_(relative ? relative->kin_ : std::make_shared<Kin>()) {}
BurstClass::~BurstClass() = default;

double BurstClass::work_in(const Burst& burst, HostNoise& noise) {
  noise.add_time(burst.length + kSurelyCode);
  if (burst.length < kShort) return work_in_short(burst);
  if (!history_) history_ = std::make_unique<History>(*kin_);
  return history_->work_in(burst, noise, short_count_, short_mean_);
}

double BurstClass::work_in_short(const Burst& burst) {
  constexpr std::uint32_t kMostAveraged = 256;
  ++short_count_;
  const double length = std::max(burst.length, 0.0);
  if (burst.is_cold && warm_count_ > 0) return std::min(length, short_mean_);
  const double step = warm_count_ == 0 ? kShort : 1 + std::max(short_median_ / 16, 64.0 / warm_count_);
  short_median_ += std::clamp(length - short_median_, -3 * step, step);
  const double work = short_median_ < kResolution && length < kSurelyCode ? 0 : length;
  warm_count_ = std::min(warm_count_ + 1, kMostAveraged);
  short_mean_ += (work - short_mean_) / warm_count_;
  return work;
}

bool BurstClass::lacks_quiet_bursts() const {
  return history_ && !history_->is_mostly_short && history_->all.count() <= kFewestToJudge;
}

double BurstClass::slowdown(double contention, const HostNoise& noise) const {
  return history_ ? history_->slowdown(contention, noise) : 1;
}

}  // namespace emu
