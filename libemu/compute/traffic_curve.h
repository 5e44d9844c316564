// How much memory traffic some code causes, learnt from watching a random sample of its cache lines.
//
// A watch notes when each line is first touched. The bytes touched grow quickly at first, and then only by
// what was not used lately. Once they exceed a cache, each further line would miss it; so the slope of the
// curve there is the traffic. That is the footprint theory of Xiang et al., "HOTL" (2013).
#pragma once

#include <array>

namespace emu {

// Times here are in nanoseconds.
class TrafficCurve {
 public:
  static constexpr int kSteps = 24;
  // Lines must not leave the host's caches again before they are looked at.
  static constexpr double kStep = 50'000;

  // One look at the sample. Each line stands for many.
  struct Look {
    double age = 0;     // of the watch, at the previous look
    double length = 0;  // since then
    double seen = 0;    // bytes touched before that
    double traffic = 0;
    int lines = 0;  // that showed this traffic
  };

  void add(const Look& look, double weight);

  // Takes in the looks of one burst, whose lengths become `scale` times as long. Older ones fade.
  void absorb(const TrafficCurve& burst, double scale);

  bool is_empty() const { return length_ == 0; }
  bool is_known() const;

  // In bytes a nanosecond.
  double rate_beyond(double cache) const;

 private:
  struct Step {
    double length = 0;
    double seen = 0;  // times the length
    double traffic = 0;
    double lines = 0;
  };

  Step sum(int first, int end) const;

  std::array<Step, kSteps> steps_{};
  double length_ = 0;  // these two are not weighted
  double lines_ = 0;
  mutable double last_cache_ = -1;
  mutable double last_rate_ = 0;
};

}  // namespace emu
