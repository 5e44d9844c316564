// An irregular network, as nested zones. Each zone says how to get between its members, and a route out of a
// zone leaves by a gateway inside it, so clusters are joined without a table of all pairs of hosts.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

struct GraphSpec {
  using NodeId = int;  // the hosts come first, under their own numbers; then zones and routers

  struct Crossing {
    int link = 0;
    bool down = false;  // matters on a full-duplex link only
  };

  // One way between two members of a zone. A host or a router is its own gateway.
  struct Path {
    NodeId from_gateway = 0;
    NodeId to_gateway = 0;
    std::vector<Crossing> crossings;
  };

  struct Port {
    Crossing up;
    Crossing down;
  };

  enum class Routing { Listed, Shortest, Star };

  struct Zone {
    std::string place;
    NodeId node = 0;
    int depth = 0;
    Routing routing = Routing::Listed;
    int members = 0;
    int hosts = 0;  // its first members
    std::optional<LinkSpec> loopback;
    std::vector<std::map<int, Path>> paths;  // by the positions of the two members; empty in a star

    std::optional<LinkSpec> cable;  // of each host that has no port
    std::map<NodeId, Port> ports;
    std::optional<LinkSpec> backbone;
    BytesPerSecond host_limiter = kInfinity;
  };

  struct Node {
    std::string name;
    int zone = -1;     // that it is a member of; none for the outermost zone
    int position = 0;  // among the members
  };

  std::vector<LinkSpec> links;
  std::vector<Zone> zones;  // each after its parent
  std::vector<Node> nodes;
};

// `table` is network.graph, and `platform` has its hosts already.
std::shared_ptr<const GraphSpec> read_graph(const Value& table, const Platform& platform);

}  // namespace emu
