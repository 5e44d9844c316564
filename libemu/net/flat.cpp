// Every host has an uplink to, and a downlink from, one switch that never limits.
#include "libemu/net/topology.h"

namespace emu {

namespace {

class Flat final : public Topology {
 public:
  Flat(HostId hosts, LinkSpec link, MaxMin& solver)
      : first_link_(solver.add_links(std::int64_t{2} * hosts, link.bandwidth)), latency_(2 * link.latency) {}

  Seconds route(HostId from, HostId to, Route& route) override {
    route.append(first_link_ + 2U * from);
    route.append(first_link_ + 2U * to + 1);
    return latency_;
  }

  Seconds latency(HostId /*from*/, HostId /*to*/) const override { return latency_; }

 private:
  LinkId first_link_;
  Seconds latency_;
};

}  // namespace

std::unique_ptr<Topology> make_topology(const FlatSpec& /*spec*/, HostId hosts, LinkSpec link,
                                        MaxMin& solver) {
  return std::make_unique<Flat>(hosts, link, solver);
}

}  // namespace emu
