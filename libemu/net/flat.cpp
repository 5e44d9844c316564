// Every host has a cable to one switch, whose inside is the backbone.
#include <algorithm>

#include "libemu/net/cables.h"

namespace emu {

namespace {

class Flat final : public UniformTopology {
 public:
  Flat(const FlatSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver)
      : UniformTopology(std::min(ceiling_of(link), ceiling_of(spec.backbone))),
        cables_(hosts, link, solver),
        backbone_(1, spec.backbone, solver),
        latency_(2 * link.latency + spec.backbone.latency) {}

  Seconds route(HostId from, HostId to, Route& route) override {
    cables_.cross(from, Cables::Forth, route);
    backbone_.cross(0, Cables::Forth, route);
    cables_.cross(to, Cables::Back, route);
    return latency_;
  }

  Seconds latency(HostId /*from*/, HostId /*to*/) const override { return latency_; }

  std::string name_of(LinkId link, const Platform& platform) const override {
    return backbone_.find(link) ? "backbone" : cables_.name_by_host(link, platform);
  }

 private:
  Cables cables_;
  Cables backbone_;
  Seconds latency_;
};

}  // namespace

std::unique_ptr<Topology> make_topology(const FlatSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver) {
  return std::make_unique<Flat>(spec, hosts, link, solver);
}

}  // namespace emu
