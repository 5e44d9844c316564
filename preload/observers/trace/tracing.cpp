#include "preload/observers/trace/tracing.h"

#include <algorithm>
#include <memory>

#include "launcher/summary.h"
#include "libemu/base/error.h"
#include "libemu/trace/writers.h"
#include "preload/core/messages.h"
#include "preload/core/observer.h"
#include "preload/core/sides.h"
#include "preload/image/stacks/call_sites.h"
#include "preload/image/stacks/source_lines.h"
#include "preload/observers/sites/call_places.h"

namespace emu::shim {
namespace {

using trace::Activity;
using trace::Category;

constexpr std::size_t kMostLinks = 50;
constexpr std::size_t kMostCallSites = 100;

bool finishing = false;

// An announcement may be under the program's frames, which an exception must not unwind.
void on_failure(const std::string& message) {
  if (finishing) throw InputError(message);
  if (!std::exchange(rank_observer, nullptr)) fail(kStatusBadInput, message);  // before the run
  interrupt_run(kStatusBadInput, message);
}

std::vector<bool> shown_ranks(const Settings& settings, int ranks) {
  std::vector<bool> shown(ranks, settings.trace_ranks.empty());
  for (const auto [first, last] : settings.trace_ranks)
    for (int rank = first; rank <= std::min(last, ranks - 1); ++rank) shown[rank] = true;
  return shown;
}

class Tracer final : public RankObserver {
 public:
  Tracer(mpi::Job& job, const Settings& settings) : job_(job), settings_(settings) {
    job.set_observer(&traffic_);
  }
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { job_.set_observer(nullptr); }

  void call_began(const mpi::Call& call, const void* return_address) override;
  void kernel_began(std::string_view name) override;
  void sleep_began() override;
  void ended() override;

  void resumes(const Fiber& fiber);
  void add_ranks();
  void write(const Results& results, std::vector<analysis::Stay> critical_path);

 private:
  // A non-blocking collective may run the program's own reduction, on an actor with another clock.
  bool is_main(const Fiber& fiber) const { return &fiber == &job_.process(fiber.owner).main; }

  trace::Occupation occupation_in(const mpi::Call& call);
  void begin_call(const mpi::Call& call, const CodeLocation* site);
  std::vector<trace::NamedSite> costliest_sites();
  trace::TimeSplit close_rank(const mpi::Process& process, Seconds end_of_run);

  mpi::Job& job_;
  const Settings& settings_;
  trace::Timeline timeline_{settings_.trace, shown_ranks(settings_, job_.size()), settings_.trace_from,
                            settings_.trace_until, on_failure};
  trace::RankTimes times_{timeline_, settings_.stop_at.value_or(kInfinity)};
  trace::TrafficRecorder traffic_{job_.engine, timeline_, times_};
  std::unordered_map<const mpi::Call*, trace::Occupation> calls_;
};

Tracer* tracer = nullptr;

trace::Occupation Tracer::occupation_in(const mpi::Call& call) {
  const int name = timeline_.number_of(call.name, Category::Mpi);
  if (call.kind == mpi::Call::Kind::Polling) {
    const auto& costs = job_.platform.calls;
    return {.activity = Activity::Poll,
            .name = name,
            .poll_cost = call.has(mpi::Call::Probe) ? costs.probe : costs.test};
  }
  if (call.has(mpi::Call::Clock)) return {Activity::ClockRead, name};
  return {call.has(mpi::Call::Final) ? Activity::IdleCall : Activity::Call, name};
}

void Tracer::begin_call(const mpi::Call& call, const CodeLocation* site) {
  const auto [known, is_new] = calls_.try_emplace(&call);
  if (is_new) known->second = occupation_in(call);
  trace::Occupation occupation = known->second;
  occupation.site = site;
  times_.begin(current_rank(), occupation, job_.clock());
}

void Tracer::call_began(const mpi::Call& call, const void* return_address) {
  if (is_main(job_.actor()))
    with_placed_call(call, return_address,
                     [&](PlacedCall placed) { begin_call(*placed.call, placed.place); });
}

void Tracer::kernel_began(std::string_view name) {
  if (!is_main(job_.actor())) return;
  on_observers_stack([&] {
    times_.begin(current_rank(), {Activity::Kernel, timeline_.number_of(name, Category::Kernel)},
                 job_.clock());
  });
}

void Tracer::sleep_began() {
  if (is_main(job_.actor()))
    on_observers_stack([&] { times_.begin(current_rank(), {Activity::Sleep}, job_.clock()); });
}

void Tracer::ended() {
  if (is_main(job_.actor())) on_observers_stack([&] { times_.end(current_rank(), job_.clock()); });
}

void Tracer::resumes(const Fiber& fiber) {
  if (fiber.clock < job_.engine.now() && is_main(fiber))
    times_.blocked(fiber.owner, fiber.clock, job_.engine.now());
}

void Tracer::add_ranks() {
  for (const mpi::Process& process : job_.processes().subspan(timeline_.shown.size()))
    times_.add_rank(process.main.clock);
  timeline_.shown = shown_ranks(settings_, job_.size());
  traffic_.widen_matrix();
}

std::vector<trace::NamedSite> Tracer::costliest_sites() {
  std::vector<trace::NamedSite> sites;
  SourceLines lines;
  for (const trace::SiteCost& cost : times_.costliest_sites(kMostCallSites)) {
    if (!cost.site) continue;
    const auto& place = *static_cast<const CodeLocation*>(cost.site);
    sites.push_back(name_site(timeline_.names[cost.name].text, place, lines));
    sites.back().calls = cost.calls;
    sites.back().seconds = cost.seconds;
  }
  return sites;
}

trace::TimeSplit Tracer::close_rank(const mpi::Process& process, Seconds end_of_run) {
  const mpi::Actor& main = process.main;
  if (main.finished) return times_.close(process.rank, main.clock);
  if (main.clock < end_of_run) times_.blocked(process.rank, main.clock, end_of_run);
  return times_.close(process.rank, end_of_run);
}

void Tracer::write(const Results& results, std::vector<analysis::Stay> critical_path) {
  trace::Totals totals{.command = settings_.command,
                       .platform = job_.platform.name,
                       .outcome = results.outcome,
                       .warnings = results.warnings,
                       .simulated = results.simulated_seconds};
  traffic_.cut_off(totals.simulated);
  for (const mpi::Process& process : job_.processes()) {
    totals.time.push_back(close_rank(process, totals.simulated));
    totals.host_of_rank.push_back(process.host);
    totals.hosts.try_emplace(process.host, job_.platform.host_name(process.host));
  }

  WholeFile file(settings_.trace, trace::cannot_write_trace);
  if (trace::format_of(settings_.trace) == trace::Format::Json) {
    totals.matrix = traffic_.matrix();
    totals.links = traffic_.busiest_links(kMostLinks, job_.platform);
    totals.contention = traffic_.contention();
    totals.call_sites = costliest_sites();
    totals.analysis = results.analysis;
    totals.critical_path = std::move(critical_path);
    trace::write_json(timeline_, totals, file);
  } else {
    trace::write_paje(timeline_, totals, file);
  }
  file.publish();
}

}  // namespace

void start_tracing(mpi::Job& job, const Settings& settings) {
  rank_observer = tracer = new Tracer(job, settings);
}

void trace_resumption(const Fiber& fiber) { tracer->resumes(fiber); }

void trace_new_ranks() { tracer->add_ranks(); }

void finish_trace(const Results& results, std::vector<analysis::Stay> critical_path) {
  if (!std::exchange(rank_observer, nullptr) || !tracer) return;
  finishing = true;
  // Whether or not this succeeds, the spool's room on the disk is given back.
  std::unique_ptr<Tracer>(std::exchange(tracer, nullptr))->write(results, std::move(critical_path));
}

}  // namespace emu::shim
