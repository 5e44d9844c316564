#include "libemu/net/topology.h"

#include "libemu/base/error.h"

namespace emu {

std::unique_ptr<Topology> make_topology(const Platform& platform, MaxMin& solver) {
  const auto make = [&](const auto& shape) -> std::unique_ptr<Topology> {
    if constexpr (requires { make_topology(shape, platform.hosts, platform.network.link, solver); })
      return make_topology(shape, platform.hosts, platform.network.link, solver);
    else if constexpr (requires { make_topology(*shape, platform.hosts, platform.network.link, solver); })
      return make_topology(*shape, platform.hosts, platform.network.link, solver);
    else
      throw InputError("this topology is not supported.");
  };
  std::unique_ptr<Topology> topology = std::visit(make, platform.network.topology);
  topology->seed(platform.seed);
  return topology;
}

}  // namespace emu
