// Divides the capacity of links among the flows that cross them, by weighted max-min fairness.
//
// Call a flow's rate over its weight its level. Picture all levels rising together from zero: when a link
// fills up, it becomes the bottleneck of its flows, which stop there while the others go on rising.
//
// Doing that afresh at each change would cost as much as there are flows, so solve() replays the rise only
// where it departs from the last one. A flow is presumed to stop where it did before, unless it is "open":
// it is new, or its bottleneck has gained room. Only the links of open flows can fill earlier than they
// did, and they wait in a heap, by the level at which that may happen. The lowest fills, which settles its
// open flows and pulls down any that stood higher. A flow that ends up lower than it was makes room on its
// other links, and those that were bottlenecks open their flows in turn. These all stood above the present
// level, so nothing settled is ever revisited. A change thus stops at any link that has room to spare, and
// at any flow whose rate comes out the same.
//
// Nothing here knows of time, bytes or topologies, and no order depends on an address.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libemu/base/prefetch.h"
#include "libemu/base/quantities.h"
#include "libemu/net/route.h"

namespace emu {

// Its owner sets the route and the weight before adding it; the rest is the solver's.
struct Flow {
  [[no_unique_address]] Route route;  // lends its padding to the next member
  LinkId bottleneck = 0;
  double weight = 1;
  double level = 0;

  BytesPerSecond rate() const { return level * weight; }
};

class MaxMin {
 public:
  struct Change {
    Flow* flow;
    BytesPerSecond old_rate;  // 0 for a new flow
  };

  struct Counters {
    std::uint64_t solves = 0;
    std::uint64_t flows_settled = 0;
    std::uint64_t rates_changed = 0;
  };

  // Returns the first of `count` consecutive numbers. A cable is one direction of one, which has a queue;
  // other links only limit rates. That is for the solver's users.
  LinkId add_links(std::int64_t count, BytesPerSecond capacity, bool are_cables = false);
  bool is_cable(LinkId link) const { return are_cables_[links_[link].kind]; }

  std::size_t link_count() const { return links_.size(); }
  BytesPerSecond capacity(LinkId link) const { return capacities_[links_[link].kind]; }

  std::size_t flows_on(LinkId link) const {
    return links_[link].crowd ? crowds_[links_[link].crowd].flows.size() : links_[link].sole_flow != nullptr;
  }

  std::span<Flow* const> all_on(LinkId link) const {
    const Link& record = links_[link];
    return record.crowd ? std::span<Flow* const>(crowds_[record.crowd].flows)
                        : std::span(&record.sole_flow, record.sole_flow != nullptr);
  }

  // For a link that no flow crosses, and that add_links() made alone.
  void set_capacity(LinkId link, BytesPerSecond capacity) { capacities_[links_[link].kind] = capacity; }

  // True if the flow is alone on its links, and so has its rate already. Otherwise solve() gives it one.
  bool add(Flow& flow);

  // Adds the flow only if it would be alone.
  bool add_if_alone(Flow& flow);

  // Null unless exactly one flow has crossed the link since it was last idle.
  Flow* sole_flow_on(LinkId link) const { return links_[link].sole_flow; }

  // The flow must have a rate.
  void remove(Flow& flow);

  // For a flow that is in the network. True if it is alone, and so has its new rate already.
  bool reweigh(Flow& flow, double weight);

  // Starts loading the flow's links (depth 0), their crowds (1) and the lists of these (2).
  void prefetch_links(const Flow& flow, int depth) const {
    for (const Hop& hop : flow.route.hops()) {
      const Link& link = links_[hop.link];
      if (depth == 0)
        prefetch(&link);
      else
        prefetch(depth == 1 ? static_cast<const void*>(&crowds_[link.crowd])
                            : crowds_[link.crowd].flows.data());
    }
  }

  bool has_shared_links() const { return crowds_.size() > spare_crowds_.size() + 1; }
  bool needs_solving() const { return !newcomers_.empty() || !relieved_.empty(); }

  // Brings all rates up to date. The list is valid until the next call.
  std::span<const Change> solve();

  const Counters& counters() const { return counters_; }

 private:
  // Most links carry one flow or none, and need no more than this.
  struct Link {
    Flow* sole_flow = nullptr;
    std::uint32_t crowd = 0;  // index into crowds_; 0 for none
    std::uint32_t kind = 0;   // index into capacities_
  };

  // What a link needs from the arrival of its second flow until the departure of its last.
  struct alignas(64) Crowd {
    std::vector<Flow*> flows;
    BytesPerSecond capacity = 0;
    BytesPerSecond load = 0;  // of the flows that are not open
    double open_weight = 0;
    double queued_at = kInfinity;  // the level of its live entry in the heap
    std::uint32_t open_flows = 0;
    bool is_bottleneck = false;  // may stay set after its last such flow has gone
    bool is_touched = false;
  };

  struct Candidate {
    double level;  // the link does not fill below it
    LinkId link;

    bool operator>(const Candidate& other) const {
      return level != other.level ? level > other.level : link > other.link;
    }
  };

  void form_crowd(LinkId link);
  void leave_crowd(const Flow& flow, Hop hop);
  void relieve(LinkId link, Crowd& crowd);

  void open(Flow& flow);
  void open_relieved_links();
  void queue_touched_links();
  void queue(Candidate candidate);
  void requeue(LinkId link, Crowd& crowd, double level);
  void examine(Candidate candidate);
  double lower_bound(const Crowd& crowd) const;
  static double filling_level(Crowd& crowd, double lower_bound);
  void fill(LinkId link, Crowd& crowd, double level);
  void settle(Flow& flow, LinkId bottleneck, double level);

  std::vector<Link> links_;
  std::vector<BytesPerSecond> capacities_;
  std::vector<char> are_cables_;
  std::vector<Crowd> crowds_ = std::vector<Crowd>(1);
  std::vector<std::uint32_t> spare_crowds_;

  std::vector<Flow*> newcomers_;
  std::vector<LinkId> relieved_;  // bottlenecks that have gained room
  std::vector<LinkId> touched_;   // links that have gained open flows
  std::vector<Candidate> heap_;
  double present_level_ = 0;
  std::vector<Change> changes_;
  Counters counters_;
};

}  // namespace emu
