// Tells a program's work from the noise of the host that timed it.
//
// A step ends when its slowest rank does, so raw times would charge a run on P ranks the worst of P samples
// of the host's noise. What separates the two is repetition. Noise only ever adds time, and strikes anywhere.
// Work returns: on the same rank, or at the same size, or more often than noise does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

namespace emu {

// Times here are in nanoseconds of the host at a steady clock.
struct Burst {
  int rank = 0;
  double length = 0;
  double contention = 0;  // from 0 to 1: how much of the time something else seemed to share the host's core
  bool is_cold = false;   // other ranks have emptied the caches, at an unknown cost
  double taken_off = 0;   // from the length, where that cost is known on average
};

// What all classes know of the host together.
class HostNoise {
 public:
  // Stalls that nothing shows take at most a small share of its time, so more than that is work.
  void add_time(double measured) {
    for_stalls_ = std::min(for_stalls_ + kStalledShare * measured, kMostForStalls);
  }
  bool explains_stall(double length) {
    if (length > for_stalls_) return false;
    for_stalls_ -= length;
    return true;
  }

  // By how much a busy neighbour slows this program's code, for classes that cannot tell by themselves.
  void add_slope(double slope, double time) {
    time_with_slope_ += time;
    usual_slope_ += (slope - usual_slope_) * time / time_with_slope_;
  }
  double usual_slope() const { return usual_slope_; }

 private:
  static constexpr double kStalledShare = 0.03;
  static constexpr double kMostForStalls = 1e8;
  double for_stalls_ = 2e5;
  double time_with_slope_ = 0;
  double usual_slope_ = 0;
};

// The bursts that start at one place in the program and end at another, on all ranks.
class BurstClass {
 public:
  // Ranks at the edge of a mesh do the same work as the others between different calls, and so have classes
  // with few bursts. Until a class has enough, it is judged by those of its relatives.
  explicit BurstClass(const BurstClass* relative = nullptr);
  ~BurstClass();

  // What to charge for it.
  double work_in(const Burst& burst, HostNoise& noise);

  // Too few of its bursts have been timed on a quiet core to judge the others by.
  bool lacks_quiet_bursts() const;

  // By what factor that much contention lengthens them.
  double slowdown(double contention, const HostNoise& noise) const;

  // Below this they are too many and too short to be judged one by one.
  static constexpr double kShort = 1000;

 private:
  class History;
  struct Kin;

  double work_in_short(const Burst& burst);

  std::uint64_t short_count_ = 0;
  std::uint32_t warm_count_ = 0;
  double short_median_ = 0;
  double short_mean_ = 0;
  std::unique_ptr<History> history_;
  std::shared_ptr<Kin> kin_;
};

}  // namespace emu
