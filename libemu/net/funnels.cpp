#include "libemu/net/funnels.h"

#include <algorithm>
#include <utility>

namespace emu {

bool Funnels::suits_on_all_links(const Flow& flow) const {
  const LinkId bottleneck = flow.bottleneck;
  const auto is_harmless = [&](const Hop& hop) {
    return hop.link != bottleneck && solver_.flows_on(hop.link) == 1 &&
           solver_.capacity(hop.link) >= solver_.capacity(bottleneck);
  };
  return std::ranges::count_if(flow.route.hops(), is_harmless) + 1 == std::ssize(flow.route.hops()) &&
         (solver_.flows_on(bottleneck) >= kFewestFlows || by_link_.contains(bottleneck));
}

Funnels::Funnel& Funnels::funnel_at(LinkId link) {
  Funnel*& funnel = by_link_[link];
  if (funnel) return *funnel;
  funnel = &pool_.acquire();
  funnel->funnels = this;
  funnel->fire = [](Event& event) {
    auto& due = static_cast<Funnel&>(event);
    due.funnels->end_earliest(due);
  };
  funnel->route.clear();
  funnel->route.append(link);
  funnel->members_weight = funnel->odometer = funnel->speed = 0;
  return *funnel;
}

void Funnels::note_change(Funnel& funnel) {
  funnel.odometer += funnel.speed * (engine_.now() - funnel.updated);
  funnel.updated = engine_.now();
  if (!std::exchange(funnel.changed, true)) changed_.push_back(&funnel);
}

void Funnels::admit(Flow& flow, double bytes_left) {
  Funnel& funnel = funnel_at(flow.bottleneck);
  note_change(funnel);
  funnel.members_weight += flow.weight;
  const Finish finish{funnel.odometer + bytes_left / flow.weight, ++admitted_};
  const Tenant tenant{&funnel, funnel.members.emplace(finish, &flow).first};
  tenants_.resize(solver_.link_count());
  for (const Hop& hop : flow.route.hops())
    if (hop.link != funnel.link()) tenants_[hop.link] = tenant;
}

Flow& Funnels::take_out(Tenant tenant) {
  Flow& flow = *tenant.member->second;
  tenant.funnel->members.erase(tenant.member);
  tenant.funnel->members_weight -= flow.weight;
  for (const Hop& hop : flow.route.hops()) tenants_[hop.link] = {};
  return flow;
}

void Funnels::evict(Tenant tenant) {
  note_change(*tenant.funnel);
  const double distance = std::max(0.0, tenant.member->first.first - tenant.funnel->odometer);
  Flow& member = take_out(tenant);
  exits_.evict(member, distance * member.weight);
}

void Funnels::dissolve() {
  for (const auto& [link, funnel] : by_link_)
    while (!funnel->members.empty()) evict({funnel, funnel->members.begin()});
}

bool Funnels::make_way_for(const Flow& flow) {
  bool displaced = false;
  for (const Hop& hop : flow.route.hops()) {
    const Tenant tenant = hop.link < tenants_.size() ? tenants_[hop.link] : Tenant{};
    if (!tenant.funnel) continue;
    evict(tenant);
    displaced = true;
  }
  return displaced;
}

void Funnels::tell_solver() {
  for (Funnel* funnel : changed_) {
    funnel->changed = false;
    engine_.cancel(*funnel);
    if (funnel->members.empty()) {
      solver_.remove(*funnel);
      funnel->in_solver = false;
      by_link_.erase(funnel->link());
      pool_.release(*funnel);
    } else if (std::exchange(funnel->in_solver, true)) {
      if (solver_.reweigh(*funnel, funnel->members_weight)) schedule_end(*funnel);
    } else {
      funnel->weight = funnel->members_weight;
      if (solver_.add(*funnel)) schedule_end(*funnel);
    }
  }
  changed_.clear();
}

bool Funnels::is_listed(const Flow& flow) const {
  if (flow.route.hops().size() != 1) return false;
  const auto found = by_link_.find(flow.route.hops().front().link);
  return found != by_link_.end() && found->second == &flow;
}

void Funnels::schedule_end(Funnel& funnel) {
  funnel.odometer += funnel.speed * (engine_.now() - funnel.updated);
  funnel.updated = engine_.now();
  funnel.speed = funnel.level;
  const double distance = std::max(0.0, funnel.members.begin()->first.first - funnel.odometer);
  engine_.schedule(funnel, funnel.updated + distance / funnel.speed);
}

void Funnels::end_earliest(Funnel& funnel) {
  // After an eviction in this very instant, the event may be that of a member that has left.
  if (funnel.changed) return;
  note_change(funnel);
  funnel.odometer = std::max(funnel.odometer, funnel.members.begin()->first.first);
  while (!funnel.members.empty() && funnel.members.begin()->first.first <= funnel.odometer)
    exits_.finish(take_out({&funnel, funnel.members.begin()}));
}

}  // namespace emu
