// One call of a kernel under `--kernels sample`. While the estimate for its class of shapes is not stable, it
// is timed: either the call itself, or a rehearsal of it on stand-ins. Otherwise it is charged the estimate.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>

#include "libemu/compute/kernel_samples.h"
#include "preload/core/stopwatch.h"

namespace emu::shim {

// The name must outlive the run. Call this and all that follows inside an EmulatorScope, unless it says not
// to.
KernelSamples& samples_of(std::string_view kernel, bool is_banded = false);
const std::map<std::string_view, KernelSamples>& all_samples();

// True while a sample runs: the kernels that it calls are part of it. Any side may ask.
bool inside_sample();

class SampledCall {
 public:
  // An empty call is free, and wants no sample.
  SampledCall(KernelSamples& samples, KernelShape shape, std::uint16_t variant = 0);

  bool wants_sample() const { return shapes_ && !shapes_->estimate.is_stable(); }

  // The call runs between these two, on the application's side, and is charged what it took.
  void start();
  void stop(double share = 1);

  // In place of those: times `code`, which does that share of the call's work. Follow it with skip().
  void rehearse(const std::function<void()>& code, double share = 1);

  // `traffic` is that of the whole call.
  void skip(double traffic = 0) const;

 private:
  const KernelSamples* samples_;
  KernelSamples::ShapeClass* shapes_ = nullptr;
  double work_ = 0;
  Stopwatch watch_;
  Work charged_;
};

// Garbage soon decays to denormal numbers, which are slow, or overflows, which may trap. Neither happens
// while this lives.
class CarelessArithmetic {
 public:
  CarelessArithmetic() { __builtin_ia32_ldmxcsr(outer_ | kFlushAndMaskAll); }
  ~CarelessArithmetic() { __builtin_ia32_ldmxcsr(outer_); }
  CarelessArithmetic(const CarelessArithmetic&) = delete;
  CarelessArithmetic& operator=(const CarelessArithmetic&) = delete;

 private:
  static constexpr unsigned kFlushAndMaskAll = 0x9fc0;
  unsigned outer_ = __builtin_ia32_stmxcsr();
};

}  // namespace emu::shim
