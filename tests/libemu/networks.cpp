// On random machines: routes follow the wiring, and the bytes that cross it obey the links' capacities.
//
// usage: networks routes|bandwidth|packets SEEDS
#include <cmath>
#include <set>

#include "libemu/loader/load.h"
#include "libemu/net/carrier.h"
#include "tests/libemu/machines.h"
#include "tests/libemu/naive_sharing.h"
#include "tests/libemu/seeds.h"
#include "tests/support/scratch.h"

using namespace emu;
using namespace properties;
using Kind = Machine::Kind;

namespace {

unsigned long seed;
std::string platform_file;

void require(bool holds, const char* property) {
  if (holds) return;
  fprintf(stderr, "%s\nIt is false that %s. Repeat with TEST_SEEDS=%lu\n", platform_file.c_str(), property,
          seed);
  exit(1);
}

Platform load(const Machine& machine, const std::string& more = "") {
  platform_file = format("format = 1\nhosts.count = {}\n[network]\n{}{}", machine.hosts, machine.keys, more);
  Platform platform = load_platform(Scratch().write("random.toml", platform_file));
  platform.seed = seed;
  return platform;
}

// A link is only a number. The first route that crosses it shows which cable it is, and in which direction;
// it must be the same on all the others.
class Survey {
 public:
  explicit Survey(const Machine& machine) : machine_(machine), platform_(load(machine)) {
    topology_ = make_topology(platform_, solver_);
    if (machine.hosts_per_router > 0 || machine.kind == Kind::Torus) learn_single_steps();
  }

  void check_routes_to(int to) {
    const std::vector<int> distances = machine_.distances_to(to);
    for (int from = 0; from < machine_.hosts; ++from) {
      if (from == to) continue;
      const std::vector<LinkId> links = route(*topology_, from, to);
      std::vector<int> way{from};
      for (const LinkId link : links) {
        const int at = way.back();
        way.push_back(ends_.contains(link) ? ends_[link].second : next_towards(at, link, distances));
        identify(link, at, way.back());
      }
      require(way.back() == to, "a route ends at its destination");
      if (machine_.detours) {
        require(links.size() <= 2 + 2 * 5, "a detour is two minimal routes");
        continue;
      }
      require(std::set(way.begin(), way.end()).size() == way.size(),
              "a route passes no switch or link twice");
      require(topology_->latency(from, to) == 0.5 * links.size(), "latency() is that of the route");
      if (machine_.kind == Kind::Dragonfly)
        check_minimal(way);
      else
        require(std::ssize(links) == distances[from], "a route is a shortest one");
    }
  }

 private:
  static std::vector<LinkId> route(Topology& topology, int from, int to) {
    Route route;
    const Seconds latency = topology.route(from, to, route);
    require(latency == 0.5 * route.hops().size(), "a route's latency is that of its cables");
    std::vector<LinkId> links;
    for (const Hop& hop : route.hops()) links.push_back(hop.link);
    return links;  // never released, so that UGAL finds crowds to avoid
  }

  void identify(LinkId link, int from, int to) {
    require(link < solver_.link_count(), "a link exists");
    require(ends_.try_emplace(link, from, to).first->second == std::pair(from, to),
            "each link of a route begins where the last one ended");
    require(links_.try_emplace({from, to}, link).first->second == link, "a cable is one link each way");
    require(solver_.capacity(link) == machine_.neighbours[from].at(to), "a link has its cable's bandwidth");
  }

  // Where there are several ways on, the links between routers are learnt first, from routes of one step.
  void learn_single_steps() {
    Platform direct = platform_;
    if (machine_.detours) {
      const std::string assignment = "network.dragonfly.routing=minimal";
      direct = load_platform(Scratch().write("random.toml", platform_file), {&assignment, 1});
    }
    MaxMin solver;
    const std::unique_ptr<Topology> minimal = make_topology(direct, solver);
    const int each = machine_.hosts_per_router;
    const int first = each > 0 ? machine_.hosts : 0;
    for (int router = first; router < std::ssize(machine_.neighbours); ++router) {
      for (const auto& [next, bandwidth] : machine_.neighbours[router]) {
        if (next < first) continue;
        const auto links =
            route(*minimal, (router - first) * std::max(each, 1), (next - first) * std::max(each, 1));
        require(links.size() == (each > 0 ? 3 : 1), "neighbouring routers are one step apart");
        identify(links[links.size() / 2], router, next);
      }
    }
  }

  // In a tree one neighbour is nearer. In a graph several may be, and their bandwidths tell them apart.
  int next_towards(int at, LinkId link, const std::vector<int>& distances) const {
    for (const auto& [next, bandwidth] : machine_.neighbours[at])
      if (distances[next] < distances[at] && link < solver_.link_count() &&
          bandwidth == solver_.capacity(link))
        return next;
    require(false, "each link of a route leads towards its destination");
    return at;
  }

  // It is not always a shortest route, since it takes a global cable near its source.
  void check_minimal(const std::vector<int>& way) const {
    std::map<int, std::vector<int>> routers_by_group;
    for (std::size_t i = 1; i + 1 < way.size(); ++i)
      routers_by_group[(way[i] - machine_.hosts) / machine_.routers_per_group].push_back(way[i]);
    const auto group_of = [&](int host) {
      return host / machine_.hosts_per_router / machine_.routers_per_group;
    };
    require(routers_by_group.size() == (group_of(way.front()) == group_of(way.back()) ? 1 : 2),
            "a minimal route stays in the groups of its ends");
    std::size_t cables = routers_by_group.size() + 1;
    for (const auto& [group, routers] : routers_by_group) {
      const int entry = routers.front(), exit = routers.back();
      cables += entry == exit ? 0 : machine_.neighbours[entry].contains(exit) ? 1 : 2;
    }
    require(way.size() == cables + 1, "a minimal route has one global cable, and is shortest within a group");
  }

  const Machine& machine_;
  Platform platform_;
  MaxMin solver_;
  std::unique_ptr<Topology> topology_;
  std::map<LinkId, std::pair<int, int>> ends_;
  std::map<std::pair<int, int>, LinkId> links_;
};

void check_routes(Dice& dice) {
  Machine machine = draw_machine(dice);
  while (machine.kind == Kind::FatTree) machine = draw_machine(dice);
  Survey survey(machine);
  for (int to = 0; to < machine.hosts; ++to) survey.check_routes_to(to);
}

struct Message : Transfer {
  HostId from = 0, to = 0;
  Seconds sent = 0;
  naive::Flow flow;
  std::vector<Seconds> arrivals;
  const Engine* engine = nullptr;

  Seconds end() const { return arrivals.front(); }
};

// Sees only what a trace would: the route of each message, and when it arrives.
class Observation final : public NetworkObserver {
 public:
  Observation(const Platform& platform, std::vector<Message> planned)
      : messages_(std::move(planned)), weighted_(platform.network.sharing == Sharing::InverseLatency) {
    Engine engine;
    Network network(engine, platform);
    network.set_observer(this);
    for (Message& message : messages_) {
      message.engine = &engine;
      message.on_arrival = [](Transfer& transfer) {
        auto& self = static_cast<Message&>(transfer);
        self.arrivals.push_back(self.engine->now());
      };
      network.start(message, message.from, message.to, static_cast<Bytes>(message.flow.bytes), message.sent);
    }
    engine.run();
    for (const Message& message : messages_) {
      require(message.arrivals.size() == 1 && !message.flow.links.empty(), "each message arrives once");
      require(message.end() > message.flow.start, "a message takes more than its latency");
    }
    std::ranges::sort(messages_, {}, &Message::end);
  }

  Seconds last_arrival() const { return messages_.back().end(); }

  // The messages that begin and end within an interval must fit into it. Batched sharing may lag, by a
  // fraction of the flows' duration.
  void check_capacities(double lag) const {
    std::vector<std::vector<const Message*>> by_link(capacities_.size());
    Seconds longest = 0;
    for (const Message& message : messages_) {
      for (const unsigned link : message.flow.links) by_link[link].push_back(&message);
      longest = std::max(longest, message.end() - message.flow.start);
    }
    for (std::size_t link = 0; link < by_link.size(); ++link) {
      for (const Message* first : by_link[link]) {
        double bytes = 0;
        for (const Message* last : by_link[link]) {
          if (last->flow.start < first->flow.start) continue;
          bytes += last->flow.bytes;
          const Seconds interval = last->end() - first->flow.start + lag * longest;
          require(bytes <= capacities_[link] * interval * (1 + 1e-9),
                  "no link carries more than its capacity");
        }
      }
    }
  }

  // Between two events the rates are the only ones that meet max-min's condition. At those rates, the last
  // byte of each message must go through just when it was seen to arrive.
  void check_fairness() const {
    std::set<Seconds> events;
    for (const Message& message : messages_) events.insert({message.flow.start, message.end()});
    std::vector<double> moved(messages_.size());
    for (auto now = events.begin(); std::next(now) != events.end(); ++now) {
      std::vector<naive::Flow> flows;
      std::vector<std::size_t> numbers;
      for (std::size_t i = 0; i < messages_.size(); ++i) {
        if (messages_[i].flow.start > *now || messages_[i].end() <= *now) continue;
        flows.push_back(messages_[i].flow);
        numbers.push_back(i);
      }
      const std::vector<double> rates = naive::rates(capacities_, flows);
      check_bottlenecks(flows, rates);
      for (std::size_t i = 0; i < flows.size(); ++i) moved[numbers[i]] += rates[i] * (*std::next(now) - *now);
    }
    for (std::size_t i = 0; i < messages_.size(); ++i)
      require(std::abs(moved[i] / messages_[i].flow.bytes - 1) < 1e-7,
              "a message arrives with its last byte");
  }

 private:
  void check_bottlenecks(const std::vector<naive::Flow>& flows, const std::vector<double>& rates) const {
    std::vector<double> load(capacities_.size()), highest(capacities_.size());
    for (std::size_t i = 0; i < flows.size(); ++i) {
      for (const unsigned link : flows[i].links) {
        load[link] += rates[i];
        highest[link] = std::max(highest[link], rates[i] / flows[i].weight);
      }
    }
    for (std::size_t i = 0; i < flows.size(); ++i) {
      const auto holds_it_back = [&](unsigned link) {
        return std::abs(load[link] / capacities_[link] - 1) < 1e-9 &&
               rates[i] / flows[i].weight > highest[link] * (1 - 1e-9);
      };
      require(std::ranges::any_of(flows[i].links, holds_it_back),
              "each flow is the highest on some full link");
    }
  }

  void routed(const Shipment& shipment, const Route& route, Seconds latency, const Paths& paths) override {
    auto& message = static_cast<Message&>(*shipment.transfer);
    message.flow.start = message.sent + latency;
    message.flow.weight = weighted_ ? 1 / latency : 1;
    // The link that stands for one flow's ceiling is recycled, with another capacity.
    if (paths.is_private(route)) numbers_.erase(route.hops().back().link);
    for (const Hop& hop : route.hops()) {
      const auto [known, is_new] = numbers_.try_emplace(hop.link, capacities_.size());
      if (is_new) capacities_.push_back(paths.capacity(hop.link));
      message.flow.links.push_back(known->second);
    }
  }

  void throttled(const Transfer&, const Transfer&, Seconds) override {}

  std::vector<Message> messages_;
  bool weighted_;
  std::map<LinkId, unsigned> numbers_;
  std::vector<double> capacities_;
};

std::string draw_sharing_keys(Dice& dice, const Machine& machine, bool crowd) {
  std::string keys = "loopback = {shared = true, bandwidth = '300 B/s', latency = '0.25 s'}\n";
  if (dice.below(2) == 0) keys += "sharing = 'inverse-latency'\n";
  if (dice.below(4) == 0) keys += "host_limiter = '150 B/s'\n";
  if (crowd) return keys;
  if (dice.below(4) == 0) keys += "window = 200\n";
  if (machine.kind == Kind::Graph) return keys;
  if (dice.below(3) == 0) keys += dice.below(4) == 0 ? "duplex = 'unshared'\n" : "duplex = 'half'\n";
  if (machine.kind != Kind::Tree && dice.below(4) == 0) keys += "switch_limiter = '250 B/s'\n";
  return keys;
}

void check_bandwidth(Dice& dice) {
  // A funnel forms only where over a hundred flows from different hosts share one link.
  const bool crowd = seed % 10 == 0;
  const Machine machine = crowd ? flat(dice.between(160, 220)) : draw_machine(dice);
  Platform platform = load(machine, draw_sharing_keys(dice, machine, crowd));

  // Round figures make many flows begin and end at the same instant.
  const bool round = dice.below(2) == 0;
  const auto draw = [&](double bound) {
    return bound * (round ? dice.below(4) / 4.0 : dice.random.uniform());
  };
  const int period = crowd ? 100 : dice.between(1, 40);
  const int talkers = crowd ? machine.hosts : dice.between(std::min(machine.hosts, 2), machine.hosts);
  std::vector<Message> messages(crowd ? machine.hosts + 40 : dice.between(1, 100));
  for (int i = 0; i < std::ssize(messages); ++i) {
    const bool in_crowd = crowd && i < machine.hosts;
    messages[i].from = in_crowd ? i : dice.below(talkers);
    messages[i].to = in_crowd ? 0 : dice.below(talkers);
    messages[i].sent = draw(crowd && !in_crowd ? 5 * period : period);
    messages[i].flow.bytes = std::floor((crowd ? 200 : 1) + draw(500));
  }

  for (const int slots : {1, 2}) {  // flow by flow, then in bundles
    platform.slots_per_host = slots;
    const Observation exact(platform, messages);
    exact.check_capacities(0);
    exact.check_fairness();
  }
  platform.network.batching = 1e-12;
  Observation(platform, messages).check_fairness();
  platform.network.batching = 0.02;
  Observation(platform, messages).check_capacities(0.02);
}

// With room for one packet in each buffer, any cycle of routes would soon be a deadlock.
void check_packets(Dice& dice) {
  const Machine machine = draw_machine(dice);
  Platform flows = load(machine);
  flows.network.loopback_shared = true;  // so that every message has a route
  flows.network.packets = {.size = 50, .buffer = 50};
  Platform packets = flows;
  packets.network.packets.are_simulated = true;

  std::vector<Message> messages(std::min(6 * machine.hosts, 300));
  for (Message& message : messages) {
    message.from = dice.below(machine.hosts);
    message.to = dice.below(machine.hosts);
    message.flow.bytes = dice.between(1, 2000);
  }
  const Observation crowded(packets, messages);
  if (machine.detours) return;
  messages.resize(1);
  const Seconds later =
      Observation(packets, messages).last_arrival() - Observation(flows, messages).last_arrival();
  // Before each faster cable, a packet must wait for most of its bytes. That takes under a second.
  const bool has_faster_cables = machine.kind == Kind::Tree || machine.kind == Kind::Graph;
  require(later > -1e-9 && later < (has_faster_cables ? 3 : 1e-9),
          "a message that is alone takes as long in packets");
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 3, "the arguments are routes, bandwidth or packets, and a number of seeds");
  const seeds range = seeds_to_try(strtoul(argv[2], nullptr, 10));
  for (seed = range.first; seed <= range.last; ++seed) {
    printf("seed %lu\n", seed);  // in case of a crash
    fflush(stdout);
    Dice dice{Random(seed)};
    try {
      const std::string_view property = argv[1];
      (property == "routes" ? check_routes : property == "packets" ? check_packets : check_bandwidth)(dice);
    } catch (const InputError& error) {
      require(false, format("the platform loads ({})", error.what()).c_str());
    }
  }
}
