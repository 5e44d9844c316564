// The parts that topologies are built from, and how each becomes links of the solver.
#pragma once

#include <optional>

#include "libemu/base/format.h"
#include "libemu/net/topology.h"

namespace emu {

// Numbered cables of one kind.
class Cables {
 public:
  enum Direction : bool { Forth, Back };

  Cables(std::int64_t count, LinkSpec link, MaxMin& solver)
      : links_each_(links_in(link)),
        first_link_(links_each_ != 0 ? solver.add_links(count * links_each_, link.bandwidth, links_each_ == 2)
                                     : 0),
        links_(count * links_each_) {}

  void cross(std::uint32_t cable, Direction direction, Route& route) const {
    if (links_each_ == 2) [[likely]]
      route.append(first_link_ + 2 * cable + direction);
    else if (links_each_ == 1)
      route.append(first_link_ + cable);
  }

  struct Found {
    int cable;
    const char* way;  // to end a name with; empty if both directions share the link
  };

  std::optional<Found> find(LinkId link, const char* forth = ", up", const char* back = ", down") const {
    const LinkId index = link - first_link_;
    if (index >= links_) return std::nullopt;
    return Found{static_cast<int>(index / links_each_), links_each_ == 1 ? ""
                                                        : index % 2 == 0 ? forth
                                                                         : back};
  }

  // For cables that are numbered as the hosts. Empty if the link is none of theirs.
  std::string name_by_host(LinkId link, const Platform& platform) const {
    const auto found = find(link, ", out", ", in");
    return found ? format("{} cable{}", platform.host_name(found->cable), found->way) : "";
  }

 private:
  static unsigned links_in(LinkSpec link) {
    if (link.duplex == Duplex::Unshared || link.bandwidth == kInfinity) return 0;
    return link.duplex == Duplex::Full ? 2 : 1;
  }

  unsigned links_each_;
  LinkId first_link_;
  LinkId links_;
};

// Each caps all that passes one place, whichever way. With an infinite bandwidth they are not there.
class Limiters {
 public:
  Limiters(std::int64_t count, BytesPerSecond bandwidth, MaxMin& solver)
      : cables_(count, {bandwidth, 0, Duplex::Half}, solver), exist_(bandwidth < kInfinity) {}

  bool exist() const { return exist_; }
  void pass(std::uint32_t place, Route& route) const { cables_.cross(place, Cables::Forth, route); }
  std::optional<Cables::Found> find(LinkId link) const { return cables_.find(link); }

 private:
  Cables cables_;
  bool exist_;
};

// What such a cable allows each flow, where the solver knows nothing of it.
inline BytesPerSecond ceiling_of(LinkSpec link) {
  return link.duplex == Duplex::Unshared ? link.bandwidth : kInfinity;
}

// A topology whose routes all have the same ceiling.
class UniformTopology : public Topology {
 public:
  explicit UniformTopology(BytesPerSecond ceiling) : ceiling_(ceiling) {}

  BytesPerSecond ceiling(HostId /*from*/, HostId /*to*/) const final { return ceiling_; }
  bool has_ceilings() const final { return ceiling_ < kInfinity; }

 private:
  BytesPerSecond ceiling_;
};

}  // namespace emu
