// With many ranks to a host, dozens of transfers go from one host to another at once, and each that begins or
// ends changes the rate of all the others. But they cross the same links, so their rates are equal: the
// solver can take them as one flow, as heavy as all of them together.
//
// A bundle keeps an odometer of the bytes that each of its members has moved. A member notes the reading at
// which it will be done, which no change of rate affects, and only the earliest needs an event.
#include <bit>
#include <functional>

#include "libemu/base/pool.h"
#include "libemu/net/carrier.h"

namespace emu {
namespace {

class BundleCarrier final : public Carrier {
 public:
  BundleCarrier(Fabric& fabric, HostId hosts)
      : Carrier(fabric),
        row_(std::min<std::size_t>(std::bit_ceil<std::size_t>(hosts), kLongestRow)),
        directory_(hosts * row_) {}

  void carry(const Shipment& shipment) override {
    Approach& approach = approaches_.acquire();
    approach.carrier = this;
    approach.shipment = shipment;
    approach.fire = [](Event& event) {
      auto& approach = static_cast<Approach&>(event);
      approach.carrier->end_latency(approach.shipment);
      approach.carrier->approaches_.release(approach);
    };
    engine_.schedule(approach,
                     shipment.end_of_latency(paths_.latency(shipment.from, shipment.to), engine_.now()));
  }

  void hand_over() override {
    bundles_.for_each([&](Bundle& bundle) {
      if (bundle.members.empty()) return;
      bundle.advance_to(engine_.now());
      for (const Member& member : bundle.members)
        fabric_.in_charge->adopt(
            {member.transfer, bundle.from, bundle.to, std::max(0.0, member.done_at - bundle.odometer)},
            bundle.route, bundle.member_weight);
      bundle.members.clear();
      engine_.cancel(bundle);
      close(bundle);
    });
    solver_.solve();
  }

  void adopt(const Shipment& rest, const Route& route, double /*weight*/) override {
    paths_.release(route);
    join(rest, false);
  }

  std::int64_t flows() const override { return bundles_.in_use(); }

 private:
  static constexpr std::size_t kLongestRow = 64;

  // A transfer that is waiting out its latency.
  struct alignas(64) Approach : Event {
    BundleCarrier* carrier = nullptr;
    Shipment shipment;
  };

  struct Member {
    double done_at;  // on the odometer
    std::uint64_t order;
    Transfer* transfer;

    bool operator>(const Member& other) const {
      return done_at != other.done_at ? done_at > other.done_at : order > other.order;
    }
  };

  // Its event is the end of its earliest member.
  struct alignas(64) Bundle : Event, Flow {
    BundleCarrier* carrier = nullptr;
    std::vector<Member> members;  // a heap
    HostId from = 0;
    HostId to = 0;
    double member_weight = 1;
    BytesPerSecond member_rate = 0;
    double last_done_at = 0;
    double odometer = 0;  // at the time below
    Seconds updated = 0;

    void advance_to(Seconds now) {
      odometer += member_rate * (now - updated);
      updated = now;
    }
  };

  // Pairs of hosts may collide here. One then gets a second bundle, which is slower and just as right.
  Bundle*& entry(HostId from, HostId to) { return directory_[from * row_ + (to & (row_ - 1))]; }

  void end_latency(const Shipment& shipment) {
    if (!is_in_charge()) [[unlikely]] {
      return fabric_.in_charge->carry(shipment);  // with no latency left
    }
    const Bundle& bundle = join(shipment, fabric_.queues.may_delay(shipment.bytes));
    if (observer_) [[unlikely]]
      observer_->routed(shipment, bundle.route, paths_.latency(shipment.from, shipment.to), paths_);
  }

  Queues::Load load_of(const Flow& flow) const {
    const auto& bundle = static_cast<const Bundle&>(flow);
    const double moved = bundle.odometer + bundle.member_rate * (engine_.now() - bundle.updated);
    return {bundle.last_done_at - moved, static_cast<double>(bundle.members.size())};
  }

  Bundle& join(const Shipment& shipment, bool may_queue) {
    Bundle*& listed = entry(shipment.from, shipment.to);
    const bool exists = listed && listed->to == shipment.to;
    Bundle& bundle = exists ? *listed : open_bundle(shipment.from, shipment.to);
    if (!exists && !paths_.is_private(bundle.route)) listed = &bundle;
    bundle.advance_to(engine_.now());
    Transfer* transfer = shipment.transfer;
    if (may_queue)
      transfer = fabric_.queues.behind_others(*transfer, bundle.route,
                                              [this](const Flow& flow) { return load_of(flow); });
    bundle.members.push_back({bundle.odometer + shipment.bytes, ++joined_, transfer});
    bundle.last_done_at = std::max(bundle.last_done_at, bundle.members.back().done_at);
    std::ranges::push_heap(bundle.members, std::greater());
    exists ? reweigh(bundle) : follow_rate(bundle, solver_.add(bundle));
    return bundle;
  }

  Bundle& open_bundle(HostId from, HostId to) {
    Bundle& bundle = bundles_.acquire();
    bundle.carrier = this;
    bundle.fire = [](Event& event) {
      auto& bundle = static_cast<Bundle&>(event);
      bundle.carrier->end_earliest(bundle);
    };
    bundle.from = from;
    bundle.to = to;
    bundle.weight = bundle.member_weight = paths_.find(from, to, bundle.route).weight;
    bundle.member_rate = bundle.odometer = bundle.last_done_at = 0;
    return bundle;
  }

  void reweigh(Bundle& bundle) {
    const double weight = bundle.member_weight * static_cast<double>(bundle.members.size());
    follow_rate(bundle, solver_.reweigh(bundle, weight));
  }

  void follow_rate(Bundle& bundle, bool has_rate) {
    if (has_rate) return schedule_end(bundle);
    engine_.cancel(bundle);
    request_resharing();
  }

  void schedule_end(Bundle& bundle) {
    bundle.member_rate = bundle.level * bundle.member_weight;
    const double bytes_left = std::max(0.0, bundle.members.front().done_at - bundle.odometer);
    engine_.schedule(bundle, bundle.updated + bytes_left / bundle.member_rate, prefetch_arrival);
  }

  void end_earliest(Bundle& bundle) {
    std::vector<Member>& members = bundle.members;
    bundle.odometer = std::max(bundle.odometer, members.front().done_at);
    bundle.updated = engine_.now();
    while (!members.empty() && members.front().done_at <= bundle.odometer) {
      Transfer& transfer = *members.front().transfer;
      std::ranges::pop_heap(members, std::greater());
      members.pop_back();
      transfer.on_arrival(transfer);  // what it starts joins in an event of its own
    }
    if (!members.empty()) return reweigh(bundle);
    paths_.release(bundle.route);
    close(bundle);
  }

  void close(Bundle& bundle) {
    solver_.remove(bundle);
    if (solver_.needs_solving()) request_resharing();
    if (Bundle*& listed = entry(bundle.from, bundle.to); listed == &bundle) listed = nullptr;
    bundles_.release(bundle);
  }

  static void prefetch_arrival(const Event& event, int depth) {
    const auto& bundle = static_cast<const Bundle&>(event);
    prefetch_transfer(*bundle.members.front().transfer, depth);
  }

  void reshare() override {
    for (const MaxMin::Change& change : solver_.solve()) {
      auto& bundle = static_cast<Bundle&>(*change.flow);
      bundle.advance_to(engine_.now());
      schedule_end(bundle);
    }
  }

  std::size_t row_;
  std::vector<Bundle*> directory_;
  std::uint64_t joined_ = 0;
  Pool<Approach> approaches_;
  Pool<Bundle> bundles_;
};

}  // namespace

std::unique_ptr<Carrier> make_bundle_carrier(Fabric& fabric, HostId hosts) {
  return std::make_unique<BundleCarrier>(fabric, hosts);
}

}  // namespace emu
