#include "libemu/analysis/analyst.h"

#include "libemu/mpi/p2p/request.h"

namespace emu::analysis {
namespace {

Ref<Cause>& entry(std::vector<Ref<Cause>>& table, std::uint32_t index) {
  if (index >= table.size()) [[unlikely]]
    table.resize(2 * index + 1);
  return table[index];
}

bool may_poll(const mpi::Call& call) {
  return call.kind == mpi::Call::Kind::Polling || call.has(mpi::Call::Window);
}

}  // namespace

Analyst::Analyst(mpi::Job& job, Seconds horizon, Window window)
    : job_(job), horizon_(horizon), window_(window) {
  ranks_.reserve(job.most_ranks());
  for (int rank = 0; rank < job.size(); ++rank) ranks_.emplace_back(rank, window_);
}

[[gnu::always_inline]] inline Follower& Analyst::current_at(Seconds clock) {
  Follower& follower = current();
  follower.reach(std::min(clock, horizon_));
  return follower;
}

void Analyst::read_own_mark(Follower& follower) {
  if (marks_.empty() || !follower.has_slack()) return;
  const auto mark = marks_.find(&job_.actor());
  if (mark == marks_.end() || mark->second->moment.time > job_.clock()) return;
  // A one-sided operation also reaches a rank that is not waiting for it.
  const bool is_awaited = follower.is_polling || mark->second->travel.legs == 0;
  if (is_awaited && follower.was_waiting_for(*mark->second)) follower.wait_for(*mark->second);
  marks_.erase(mark);
}

void Analyst::settle(Follower& follower) {
  read_own_mark(follower);
  follower.keep_slack();
}

Ref<Cause> Analyst::present() {
  Follower& follower = current_at(job_.clock());
  settle(follower);
  follower.note_posting();
  return Cause::at(follower.moment());
}

bool Analyst::is_of_interest(const mpi::Call& call) {
  return call.kind != mpi::Call::Kind::Local || call.has(mpi::Call::Window);
}

void Analyst::enter(const mpi::Call& call, int site) {
  Follower& follower = current_at(job_.clock());
  ++follower.depth;
  if (std::exchange(follower.is_in_call, true)) return;
  follower.depth_of_call = follower.depth;
  follower.site = site;
  if (follower.is_polling && may_poll(call))
    read_own_mark(follower);
  else
    settle(follower);
  if (may_poll(call)) follower.poll_costs += std::max(job_.platform.calls.test, job_.platform.calls.probe);
}

bool Analyst::leaves_call() {
  Follower& follower = current();
  return follower.depth > 0 && follower.depth-- == follower.depth_of_call;
}

void Analyst::end_call() {
  Follower& follower = current_at(job_.clock());
  follower.is_polling ? read_own_mark(follower) : settle(follower);
  follower.is_in_call = false;
  follower.depth_of_call = 0;
}

void Analyst::starts(const mpi::Actor& actor) {
  const bool is_main = &actor == &job_.process(actor.owner).main;
  if (is_main && actor.owner < std::ssize(ranks_)) return;
  const Follower& parent = job_.engine.current() ? current_at(job_.clock()) : ranks_[actor.owner];
  Follower& follower = is_main
                           ? ranks_.emplace_back(actor.owner, window_)
                           : others_.insert_or_assign(&actor, Follower(actor.owner, window_)).first->second;
  follower.continue_from(parent, std::min(actor.clock, horizon_));
  // All that the library's own actors do is part of the call that started them.
  follower.is_in_call = !is_main && !actor.threads;
  marks_.erase(&actor);
}

void Analyst::spent(Cost cost, Seconds began, Slowdown slowdown) {
  Follower& follower = current_at(began);
  if (!follower.is_polling && follower.has_slack()) settle(follower);
  if (cost == Cost::Library && !follower.is_in_call) cost = Cost::Program;
  follower.spend(cost, std::min(job_.clock(), horizon_) - began, slowdown);
}

[[gnu::flatten]] void Analyst::sent(mpi::JourneyId journey, Seconds overhead) {
  current_at(job_.clock() - overhead).spend(Cost::Message, overhead);
  entry(journeys_, journey) = present();
}

[[gnu::flatten]] void Analyst::posted(const mpi::Request& receive) {
  entry(requests_, receive.pool_index) = present();
}

void Analyst::probed(mpi::JourneyId journey, Seconds latency, bool is_local) {
  const Cause& message = *journeys_[journey];
  const Ref<Cause> envelope = Cause::at(message.moment);
  envelope->travel = message.travel;
  if (!message.has_arrived) envelope->add({.latency = latency, .is_local = is_local});
  current_at(job_.clock()).wait_for(*envelope);
}

void Analyst::completes(mpi::Request& request) {
  entry(requests_, request.pool_index) = present();
  request.has_cause = true;
}

[[gnu::flatten]] void Analyst::finished(const mpi::Request& request) {
  Follower& follower = current_at(job_.clock());
  if (const Ref<Cause> cause = std::move(requests_[request.pool_index])) follower.wait_for(*cause);
  read_own_mark(follower);
  follower.spend(Cost::Message, request.overhead);
}

void Analyst::leave_mark(const void* place, const Cause& cause) {
  Ref<Cause>& mark = marks_[place];
  if (mark) return mark->wait_for(cause);
  mark = Cause::at(cause.moment);
  mark->travel = cause.travel;
}

void Analyst::leaves_mark(const void* place, const mpi::Actor& whose) {
  leave_mark(place, *(&whose == job_.engine.current() ? present() : Cause::at(follower_of(whose).moment())));
}

void Analyst::reads_mark(const void* place) {
  if (const auto mark = marks_.find(place); mark != marks_.end())
    current_at(job_.clock()).wait_for(*mark->second);
}

Price* Analyst::departs(mpi::JourneyId journey, const Departure& departure, const mpi::Request* receive) {
  Cause& cause = *journeys_[journey];
  cause.travel.is_local = departure.from == departure.to;
  if (!receive) return &cause.price;
  cause.moment.wait_for(requests_[receive->pool_index]->moment);
  if (departure.start <= cause.moment.time * (1 + kClockRounding)) return &cause.price;
  // It has waited for one of its ends to come back into the library.
  for (const int rank : {departure.receiver, departure.sender})
    if (Follower& end = ranks_[rank]; end.is_in_call && end.now().time <= departure.start)
      cause.moment.wait_for(end.moment());
  cause.announcing = std::max(departure.start - cause.moment.time, 0.0);
  return &cause.price;
}

void Analyst::arrived(mpi::JourneyId journey) {
  Cause& cause = *journeys_[journey];
  const Seconds elapsed = std::max(job_.engine.now() - cause.moment.time, 0.0);
  const Seconds latency = std::min(elapsed, cause.price.latency + cause.announcing);
  const Seconds bandwidth = std::min(elapsed - latency, cause.price.transmission);
  cause.add({latency, bandwidth, elapsed - latency - bandwidth, 1, cause.travel.is_local});
  cause.has_arrived = true;
}

void Analyst::acknowledged(mpi::JourneyId journey) {
  Cause& cause = *journeys_[journey];
  cause.add({.latency = job_.engine.now() - cause.moment.time, .is_local = cause.travel.is_local});
}

[[gnu::flatten]] void Analyst::delivers(mpi::JourneyId journey, mpi::Request& request) {
  entry(requests_, request.pool_index) = journeys_[journey];
  request.has_cause = true;
}

void Analyst::delivers_mark(mpi::JourneyId journey, const void* place) {
  leave_mark(place, *journeys_[journey]);
}

Findings Analyst::conclude(Seconds end) {
  Moment last{.time = -1};
  std::vector<Seconds> useful;
  for (const mpi::Process& process : job_.processes()) {
    Follower& follower = ranks_[process.rank];
    // One that is cut off in a call was waiting there, for what has not come.
    if (!follower.is_in_call) {
      follower.site = kNoSite;
      follower.reach(std::min(process.main.clock, end));
      follower.keep_slack();
    }
    last.wait_for(follower.moment());
    useful.push_back(follower.now().useful);
  }
  if (last.time < end * (1 - kClockRounding)) last.path.end_at(kNoSite).seconds[Other] += end - last.time;
  return draw_conclusions(end, last, useful, window_);
}

}  // namespace emu::analysis
