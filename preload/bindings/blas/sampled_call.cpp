#include "preload/bindings/blas/sampled_call.h"

#include <algorithm>

#include "launcher/settings.h"
#include "preload/core/measure.h"
#include "preload/core/observer.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

// In the host's seconds, so that ranks of unequal speed can share them.
std::map<std::string_view, KernelSamples>& by_kernel() {
  static auto& samples = *new std::map<std::string_view, KernelSamples>;
  return samples;
}

PerRank<bool> sample_runs;

[[gnu::noinline]] void announce_kernel_of(const KernelSamples& samples) {
  rank_observer->kernel_began(
      std::ranges::find(by_kernel(), &samples, [](const auto& entry) { return &entry.second; })->first);
}

}  // namespace

KernelSamples& samples_of(std::string_view kernel, bool is_banded) {
  return by_kernel().try_emplace(kernel, is_banded).first->second;
}

const std::map<std::string_view, KernelSamples>& all_samples() { return by_kernel(); }

bool inside_sample() {
  const bool* runs = sample_runs.find(current_rank());
  return runs && *runs;
}

SampledCall::SampledCall(KernelSamples& samples, KernelShape shape, std::uint16_t variant)
    : samples_(&samples) {
  if (shape.m <= 0 || shape.n <= 0 || shape.k <= 0) return;
  shapes_ = &samples.count_call(shape, variant, settings().sample_per_rank ? current_rank() : 0);
  work_ = samples.work(shape);
}

void SampledCall::start() {
  *sample_runs = true;
  if (rank_observer) [[unlikely]]
    announce_kernel_of(*samples_);
  watch_.start();
}

void SampledCall::stop(double share) {
  charged_ = watch_.stop();
  if (rank_observer) [[unlikely]]
    rank_observer->ended();
  *sample_runs = false;
  if (shapes_) shapes_->estimate.add(charged_.alone * relative_speed(), work_ * share);
}

void SampledCall::rehearse(const std::function<void()>& code, double share) {
  start();
  {
    const CarelessArithmetic arithmetic;
    const ApplicationScope scope;
    code();
  }
  stop(share);
}

void SampledCall::skip(double traffic) const {
  if (!shapes_) return;
  if (rank_observer) [[unlikely]]
    announce_kernel_of(*samples_);
  const ObservedScope observed;
  charge({std::max(shapes_->estimate.mean() * work_ / relative_speed() - charged_.alone, 0.0),
          std::max(traffic - charged_.traffic, 0.0), 1, Work::Kind::Timed});
}

}  // namespace emu::shim
