#include "libemu/net/topology.h"

namespace emu {

std::unique_ptr<Topology> make_topology(const Platform& platform, MaxMin& solver) {
  const auto make = [&](const auto& shape) {
    if constexpr (requires { shape.get(); })
      return make_topology(*shape, platform.hosts, platform.network.link, solver);
    else
      return make_topology(shape, platform.hosts, platform.network.link, solver);
  };
  std::unique_ptr<Topology> topology = std::visit(make, platform.network.topology);
  topology->seed(platform.seed);
  return topology;
}

}  // namespace emu
