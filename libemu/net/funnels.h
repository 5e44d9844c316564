// When thousands of flows meet on one link, as in a gather, each that begins or ends changes every rate.
//
// But a flow that shares no other link, and crosses no narrower one, stands at the level of that link. So the
// solver can take all such flows as one, a funnel, that crosses this link alone and weighs as much as they
// do. The funnel's odometer counts the bytes moved for each unit of weight, and only its earliest member
// needs an event. A member leaves as soon as another flow comes to one of its other links, so nothing is
// approximated.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "libemu/base/pool.h"
#include "libemu/net/carrier.h"

namespace emu {

class Funnels {
 public:
  // How a flow goes back to its carrier, which has neither it in the solver nor an event for it.
  struct Exits {
    std::function<void(Flow&, double bytes_left)> evict;
    std::function<void(Flow&)> finish;
  };

  Funnels(Engine& engine, MaxMin& solver, Exits exits)
      : engine_(engine), solver_(solver), exits_(std::move(exits)) {}

  bool exist() const { return !by_link_.empty(); }

  // Before a flow joins the solver. True if it displaced a member, which calls for resharing.
  bool make_way_for(const Flow& flow);

  // For a flow with a rate: whether it could join a funnel at its bottleneck, and that is worth it.
  bool suits(const Flow& flow) const {
    return (exist() || solver_.flows_on(flow.bottleneck) >= kFewestFlows) && suits_on_all_links(flow);
  }
  // The flow must have suited since the last solution, and must have left the solver.
  void admit(Flow& flow, double bytes_left);

  // Evicts every member.
  void dissolve();

  bool is_one(const Flow& flow) const { return exist() && is_listed(flow); }

  static Queues::Load load_of(const Flow& flow) {
    const auto& funnel = static_cast<const Funnel&>(flow);
    if (funnel.members.empty()) return {};
    const auto& [finish, member] = *funnel.members.rbegin();
    return {(finish.first - funnel.odometer) * member->weight, static_cast<double>(funnel.members.size())};
  }

  // The two steps around MaxMin::solve().
  void tell_solver();
  void follow_rate(Flow& funnel) { schedule_end(static_cast<Funnel&>(funnel)); }

 private:
  static constexpr std::size_t kFewestFlows = 128;

  // The reading of the odometer at which a member is done, and its turn among equals.
  using Finish = std::pair<double, std::uint64_t>;

  struct Funnel : Event, Flow {
    Funnels* funnels = nullptr;
    std::map<Finish, Flow*> members;
    double members_weight = 0;
    double odometer = 0;  // at the time below
    Seconds updated = 0;
    double speed = 0;
    bool in_solver = false;
    bool changed = false;

    LinkId link() const { return route.hops().front().link; }
  };

  // A member, as seen from one of its other links.
  struct Tenant {
    Funnel* funnel = nullptr;
    std::map<Finish, Flow*>::iterator member;
  };

  bool is_listed(const Flow& flow) const;
  bool suits_on_all_links(const Flow& flow) const;
  Funnel& funnel_at(LinkId link);
  void note_change(Funnel& funnel);
  Flow& take_out(Tenant tenant);
  void evict(Tenant tenant);
  void schedule_end(Funnel& funnel);
  void end_earliest(Funnel& funnel);

  Engine& engine_;
  MaxMin& solver_;
  Exits exits_;
  std::map<LinkId, Funnel*> by_link_;
  std::vector<Tenant> tenants_;  // by link
  std::vector<Funnel*> changed_;
  std::uint64_t admitted_ = 0;
  Pool<Funnel> pool_;
};

}  // namespace emu
