// In a congested network every flow that begins or ends changes thousands of rates, each by very little. This
// carrier lets the changes pile up and then solves once, so that a message costs a bounded number of updates.
//
// With a lag of 2%, it solves when 2% of the flows have come or gone, or at the latest when the oldest change
// has waited for 2% of the flows' mean duration. Until then the others keep their rates, and a newcomer runs
// at an estimate. Each solution also corrects the past: it counts from the mean time of the changes.
#include <utility>

#include "libemu/base/pool.h"
#include "libemu/net/carrier.h"
#include "libemu/net/flow_table.h"

namespace emu {
namespace {

class BatchCarrier final : public Carrier {
 public:
  BatchCarrier(Fabric& fabric, double lag) : Carrier(fabric), lag_(lag), table_(fabric.solver) {
    deadline_.carrier = this;
    deadline_.fire = [](Event& event) {
      BatchCarrier& carrier = *static_cast<Deadline&>(event).carrier;
      carrier.overdue_ = true;
      carrier.request_resharing();
    };
  }

  void carry(const Shipment& shipment) override {
    Passage& passage = passage_for(shipment);
    const Paths::Path path = paths_.find(shipment.from, shipment.to, passage.route);
    if (observer_) [[unlikely]]
      observer_->routed(shipment, passage.route, path.latency, paths_);
    passage.weight = path.weight;
    passage.fire = fire<&BatchCarrier::begin_flow>;
    engine_.schedule(passage, shipment.end_of_latency(path.latency, engine_.now()));
  }

  void hand_over() override {
    for (std::uint32_t row = 0; row < progress_.size(); ++row) {
      const Progress& flow = progress_[row];
      if (!flow.passage) continue;
      flow.passage->rest.bytes = std::max(0.0, flow.end - engine_.now()) * flow.rate;
      engine_.cancel(*flow.passage);
      pass_on(*flow.passage);
    }
    progress_.clear();
    table_.clear();
    start_batch();
  }

  void adopt(const Shipment& rest, const Route& route, double weight) override {
    Passage& passage = passage_for(rest);
    passage.route.assign(route);
    passage.weight = weight;
    begin_flow(passage);
  }

  std::int64_t flows() const override { return static_cast<std::int64_t>(table_.flows()); }

 private:
  // Its event is first the end of the latency, then the end of the flow if that comes before the next
  // solution.
  struct Passage : Event {
    BatchCarrier* carrier = nullptr;
    Shipment rest;  // as it was when the flow began
    std::uint32_t row = 0;
    double weight = 1;
    Route route;
  };

  // Of the flow in the same row of the table. Solving reads these in order, and few of the passages.
  struct Progress {
    Passage* passage;  // null once it has arrived
    Seconds began;
    Seconds end;  // at the rate below
    BytesPerSecond rate;
    bool scheduled;
  };

  struct Deadline : Event {
    BatchCarrier* carrier = nullptr;
  };

  template <void (BatchCarrier::*Step)(Passage&)>
  static void fire(Event& event) {
    auto& passage = static_cast<Passage&>(event);
    (passage.carrier->*Step)(passage);
  }

  Passage& passage_for(const Shipment& shipment) {
    Passage& passage = passages_.acquire();
    passage.carrier = this;
    passage.rest = shipment;
    return passage;
  }

  void pass_on(Passage& passage) {
    fabric_.in_charge->adopt(passage.rest, passage.route, passage.weight);
    passages_.release(passage);
  }

  void begin_flow(Passage& passage) {
    if (!is_in_charge()) return pass_on(passage);
    passage.fire = fire<&BatchCarrier::end_flow>;
    table_.add(passage.route, passage.weight);
    progress_.push_back({&passage, engine_.now(), 0, 0, false});
    note_change();
  }

  void end_flow(Passage& passage) {
    table_.remove(passage.row);
    progress_[passage.row].passage = nullptr;
    note_change();
    paths_.release(passage.route);
    ++fabric_.batched_transfers;
    Transfer& transfer = *passage.rest.transfer;
    passages_.release(passage);
    transfer.on_arrival(transfer);
  }

  void note_change() {
    if (changes_++ == 0) first_change_ = engine_.now();
    delays_ += engine_.now() - first_change_;
    request_resharing();
  }

  void reshare() override {
    if (changes_ == 0) return;  // it has handed its flows over since
    if (overdue_ || static_cast<double>(changes_) >= lag_ * static_cast<double>(table_.flows()))
      return solve();
    if (!deadline_.pending()) engine_.schedule(deadline_, first_change_ + patience_);
    table_.estimate_from(first_without_rate_);
    for (; first_without_rate_ < progress_.size(); ++first_without_rate_) {
      Progress& flow = progress_[first_without_rate_];
      flow.rate = table_.rate(first_without_rate_);
      flow.end = flow.began + flow.passage->rest.bytes / flow.rate;
      schedule_if_before(first_without_rate_, first_change_ + patience_);
    }
  }

  void solve() {
    const Seconds now = engine_.now();
    const Seconds changed = first_change_ + delays_ / static_cast<double>(changes_);
    table_.solve();
    std::size_t kept = 0;
    Seconds earliest = kInfinity;
    Seconds durations = 0;
    for (std::size_t row = 0; row < progress_.size(); ++row) {
      Progress flow = progress_[row];
      if (!flow.passage) continue;
      const BytesPerSecond rate = table_.rate(kept);
      if (row >= first_estimated_)
        flow.end = flow.began + flow.passage->rest.bytes / rate;
      else if (rate != flow.rate)
        flow.end = changed + (flow.end - changed) * (flow.rate / rate);
      flow.rate = rate;
      earliest = std::min(earliest, flow.end);
      durations += flow.end - flow.began;
      progress_[kept++] = flow;
    }
    progress_.resize(kept);
    start_batch();

    // The first of these flows to end is a change, so another solution comes before any other could end.
    patience_ = kept == 0 ? 0 : lag_ * durations / static_cast<double>(kept);
    for (std::uint32_t row = 0; row < kept; ++row)
      schedule_if_before(row, std::max(earliest, now) + patience_);
  }

  void start_batch() {
    first_estimated_ = first_without_rate_ = progress_.size();
    changes_ = 0;
    delays_ = 0;
    overdue_ = false;
    engine_.cancel(deadline_);
  }

  void schedule_if_before(std::uint32_t row, Seconds horizon) {
    Progress& flow = progress_[row];
    const bool was_scheduled = std::exchange(flow.scheduled, flow.end <= horizon);
    if (flow.scheduled) {
      flow.passage->row = row;
      engine_.schedule(*flow.passage, std::max(flow.end, engine_.now()), prefetch_arrival);
    } else if (was_scheduled) {
      engine_.cancel(*flow.passage);
    }
  }

  static void prefetch_arrival(const Event& event, int depth) {
    prefetch_transfer(*static_cast<const Passage&>(event).rest.transfer, depth);
  }

  const double lag_;
  FlowTable table_;
  std::vector<Progress> progress_;
  std::uint32_t first_estimated_ = 0;
  std::uint32_t first_without_rate_ = 0;

  // Since the last solution.
  std::uint64_t changes_ = 0;
  Seconds first_change_ = 0;
  Seconds delays_ = 0;  // of the changes after the first
  Seconds patience_ = 0;
  bool overdue_ = false;
  Deadline deadline_;
  Pool<Passage> passages_;
};

}  // namespace

std::unique_ptr<Carrier> make_batch_carrier(Fabric& fabric, double lag) {
  return std::make_unique<BatchCarrier>(fabric, lag);
}

}  // namespace emu
