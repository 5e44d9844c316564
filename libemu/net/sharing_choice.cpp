#include "libemu/net/sharing_choice.h"

#include <utility>

namespace emu {
namespace {

// tests/benchmarks/batched_sharing.py measures its error.
constexpr double kLag = 0.08;
// Exact sharing may settle so many flows for each transfer, which takes about twice as long as batches do.
constexpr std::int64_t kAllowance = 20;
// And so many at once, so that no short run is approximated.
constexpr std::int64_t kMostCredit = 100'000;
// With fewer flows, a batch is one change.
constexpr std::int64_t kFewestFlows = 32;

}  // namespace

SharingChoice::SharingChoice(Fabric& fabric, const Platform& platform, bool has_bundles)
    : fabric_(fabric), credit_(kMostCredit) {
  if (platform.network.packets.are_simulated) {
    exact_ = make_packet_carrier(fabric, platform.network.packets);
    fabric.in_charge = exact_.get();
    return;
  }
  const std::optional<double> lag = platform.network.batching;
  if (lag != 0.0) batched_ = make_batch_carrier(fabric, lag.value_or(kLag));
  if (lag.value_or(0) == 0)
    exact_ = has_bundles ? make_bundle_carrier(fabric, platform.hosts) : make_flow_carrier(fabric);
  fabric.in_charge = exact_ ? exact_.get() : batched_.get();
  if (exact_ && batched_) fabric.after_resharing = [this] { review(); };
}

void SharingChoice::review() {
  if (fabric_.in_charge == exact_.get()) return review_exact();
  // The congestion may have passed, and only exact sharing can tell. Trying must stay cheap beside the rest.
  const std::int64_t flows = batched_->flows();
  if (flows >= kFewestFlows && carried_ < kMostCredit + kAllowance * flows) return;
  credit_ = std::min(carried_, kMostCredit) + 2 * flows;
  carried_ = 0;
  put_in_charge(*exact_);
}

void SharingChoice::review_exact() {
  const auto settled = static_cast<std::int64_t>(fabric_.solver.counters().flows_settled);
  const std::int64_t flows = exact_->flows();
  credit_ = std::min(credit_ + kAllowance * std::exchange(carried_, 0), kMostCredit + 4 * flows);
  credit_ = std::max<std::int64_t>(credit_ - (settled - std::exchange(settled_, settled)), 0);
  if (credit_ == 0 && flows >= 4 * kFewestFlows) put_in_charge(*batched_);
}

void SharingChoice::put_in_charge(Carrier& carrier) {
  std::exchange(fabric_.in_charge, &carrier)->hand_over();
}

}  // namespace emu
