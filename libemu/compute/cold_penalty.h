// How much longer some bursts take because other ranks have emptied the host's caches.
//
// Warming the caches can cost far more than the burst that follows. So now and then one burst is timed cold
// and the next one warm. Two such bursts need not do the same work, but both kinds are drawn alike: so a cold
// burst that is longer than a third of the cold ones stands for one that is longer than a third of the warm.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace emu {

// Times here are in nanoseconds.
class ColdPenalty {
 public:
  void add_cold(double length) { cold_.add(length); }
  void add_warm(double length);

  // The part of a cold burst that warm caches would have saved. None until enough have been compared.
  std::optional<double> in(double length) const;

 private:
  // It remembers long, since a program goes through phases with bursts of different sizes.
  struct Sample {
    void add(double length);

    std::vector<float> lengths;
    std::uint64_t offered = 0;
  };

  // Of cold bursts of about one length.
  struct Band {
    float length;
    float penalty;
  };

  void fit();

  Sample cold_, warm_;
  std::vector<Band> bands_;
};

}  // namespace emu
