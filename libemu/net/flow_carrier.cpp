// Each transfer is a flow of the solver, with an event for its end that moves whenever its rate changes.
//
// Most flows meet no other. So one whose links are idle takes them at once, while it is still in its latency,
// and needs no event for its beginning. If another begins there first, it steps back and gets that event.
#include "libemu/base/pool.h"
#include "libemu/net/carrier.h"
#include "libemu/net/funnels.h"

namespace emu {
namespace {

class FlowCarrier final : public Carrier {
 public:
  using Carrier::Carrier;

  void carry(const Shipment& shipment) override {
    Passage& passage = passages_.acquire();
    passage.carrier = this;
    passage.transfer = shipment.transfer;
    passage.bytes_left = shipment.bytes;
    const Paths::Path path = paths_.find(shipment.from, shipment.to, passage.route);
    if (observer_) [[unlikely]]
      observer_->routed(shipment, passage.route, path.latency, paths_);
    passage.weight = path.weight;
    passage.updated = shipment.end_of_latency(path.latency, engine_.now());
    if (funnels_.exist() || !solver_.add_if_alone(passage)) return await_beginning(passage);
    passage.fire = fire<&FlowCarrier::end_flow>;
    schedule_end(passage);
  }

  void hand_over() override {
    funnels_.dissolve();
    solve();
    passages_.for_each([&](Passage& passage) {
      if (!passage.pending() || passage.fire != fire<&FlowCarrier::end_flow>) return;
      solver_.remove(passage);
      if (is_early(passage)) return await_beginning(passage);
      passage.bytes_left -= passage.rate() * (engine_.now() - passage.updated);
      engine_.cancel(passage);
      pass_on(passage);
    });
    solver_.solve();
  }

  void adopt(const Shipment& rest, const Route& route, double weight) override {
    Passage& passage = passages_.acquire();
    passage.carrier = this;
    passage.transfer = rest.transfer;
    passage.bytes_left = rest.bytes;
    passage.route.assign(route);
    passage.weight = weight;
    begin_flow(passage);
  }

  std::int64_t flows() const override { return passages_.in_use(); }

 private:
  // Its event is first the end of the latency, then the end of the flow.
  struct alignas(64) Passage : Event, Flow {
    FlowCarrier* carrier = nullptr;
    Transfer* transfer = nullptr;
    double bytes_left = 0;  // at the time below
    Seconds updated = 0;
  };
  static_assert(sizeof(Passage) == 128, "a transfer should fill two cache lines");

  template <void (FlowCarrier::*Step)(Passage&)>
  static void fire(Event& event) {
    auto& passage = static_cast<Passage&>(event);
    (passage.carrier->*Step)(passage);
  }

  [[gnu::noinline]] void pass_on(Passage& passage) {
    fabric_.in_charge->adopt({.transfer = passage.transfer, .bytes = std::max(0.0, passage.bytes_left)},
                             passage.route, passage.weight);
    passages_.release(passage);
  }

  bool is_early(const Passage& passage) const { return passage.updated > engine_.now(); }

  void await_beginning(Passage& passage) {
    passage.fire = fire<&FlowCarrier::end_latency>;
    engine_.schedule(passage, passage.updated, [](const Event& event, int depth) {
      const auto& passage = static_cast<const Passage&>(event);
      if (depth <= 3) passage.carrier->solver_.prefetch_links(passage, depth - 1);
    });
  }

  void displace_early_flows(const Passage& passage) {
    for (const Hop& hop : passage.route.hops()) {
      Flow* other = solver_.sole_flow_on(hop.link);
      if (!other || funnels_.is_one(*other) || !is_early(static_cast<Passage&>(*other))) continue;
      solver_.remove(*other);
      await_beginning(static_cast<Passage&>(*other));
    }
  }

  Queues::Load load_of(const Flow& flow) const {
    if (funnels_.is_one(flow)) return Funnels::load_of(flow);
    const auto& passage = static_cast<const Passage&>(flow);
    return {is_early(passage) ? 0 : passage.bytes_left - passage.rate() * (engine_.now() - passage.updated)};
  }

  void end_latency(Passage& passage) {
    if (fabric_.queues.may_delay(passage.bytes_left))
      passage.transfer = fabric_.queues.behind_others(*passage.transfer, passage.route,
                                                      [this](const Flow& flow) { return load_of(flow); });
    begin_flow(passage);
  }

  void begin_flow(Passage& passage) {
    if (!is_in_charge()) [[unlikely]]
      return pass_on(passage);
    if (funnels_.exist() && funnels_.make_way_for(passage)) [[unlikely]]
      request_resharing();
    join_solver(passage);
  }

  void join_solver(Passage& passage) {
    displace_early_flows(passage);
    passage.updated = engine_.now();
    passage.fire = fire<&FlowCarrier::end_flow>;
    if (solver_.add(passage))
      schedule_end(passage);
    else
      request_resharing();
  }

  void schedule_end(Passage& passage) {
    engine_.schedule(passage, passage.updated + passage.bytes_left / passage.rate(), prefetch_arrival);
  }

  // The event alone decides that a flow is over, so no remainder left by rounding can keep it alive.
  void end_flow(Passage& passage) {
    solver_.remove(passage);
    if (solver_.needs_solving()) request_resharing();
    deliver(passage);
  }

  void deliver(Passage& passage) {
    paths_.release(passage.route);
    Transfer& transfer = *passage.transfer;
    passages_.release(passage);
    transfer.on_arrival(transfer);
  }

  static void prefetch_arrival(const Event& event, int depth) {
    const auto& passage = static_cast<const Passage&>(event);
    if (depth <= 3) passage.carrier->solver_.prefetch_links(passage, depth - 1);
    prefetch_transfer(*passage.transfer, depth);
  }

  void reshare() override {
    solve();
    if (suited_.empty()) [[likely]]
      return;
    for (Passage* passage : suited_) {
      engine_.cancel(*passage);
      solver_.remove(*passage);
      funnels_.admit(*passage, passage->bytes_left);
    }
    solve();
  }

  void solve() {
    const Seconds now = engine_.now();
    suited_.clear();
    if (funnels_.exist()) funnels_.tell_solver();
    for (const auto& [flow, old_rate] : solver_.solve()) {
      if (funnels_.is_one(*flow)) {
        funnels_.follow_rate(*flow);
        continue;
      }
      auto& passage = static_cast<Passage&>(*flow);
      passage.bytes_left = std::max(0.0, passage.bytes_left - old_rate * (now - passage.updated));
      passage.updated = now;
      schedule_end(passage);
      if (funnels_.suits(passage)) suited_.push_back(&passage);
    }
  }

  void take_back(Flow& flow, double bytes_left) {
    auto& passage = static_cast<Passage&>(flow);
    passage.bytes_left = bytes_left;
    join_solver(passage);
  }

  void end_in_funnel(Flow& flow) {
    request_resharing();
    deliver(static_cast<Passage&>(flow));
  }

  Pool<Passage> passages_;
  std::vector<Passage*> suited_;  // for a funnel
  Funnels funnels_{
      engine_,
      solver_,
      {std::bind_front(&FlowCarrier::take_back, this), std::bind_front(&FlowCarrier::end_in_funnel, this)}};
};

}  // namespace

std::unique_ptr<Carrier> make_flow_carrier(Fabric& fabric) { return std::make_unique<FlowCarrier>(fabric); }

}  // namespace emu
