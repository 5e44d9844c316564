#include "preload/observers/analysis/analysing.h"

#include <unordered_map>

#include "libemu/analysis/analyst.h"
#include "libemu/trace/timeline.h"
#include "preload/core/messages.h"
#include "preload/core/observer.h"
#include "preload/core/run.h"
#include "preload/observers/analysis/diagnosis.h"
#include "preload/observers/sites/call_places.h"

namespace emu::shim {
namespace {

bool has_json_trace(const Settings& settings) {
  return trace::format_of(settings.trace) == trace::Format::Json;
}

analysis::Window window_of_trace(const Settings& settings) {
  return has_json_trace(settings) ? analysis::Window{settings.trace_from, settings.trace_until}
                                  : analysis::Window{};
}

class CallFollower final : public RankObserver {
 public:
  CallFollower(mpi::Job& job, const Settings& settings, RankObserver* next)
      : analyst(job, settings.stop_at.value_or(kInfinity), window_of_trace(settings)), next_(next) {
    shows_kernels = next != nullptr;
  }

  void call_began(const mpi::Call& call, const void* return_address) override {
    if (analysis::Analyst::is_of_interest(call))
      with_placed_call(call, return_address, [&](PlacedCall placed) {
        analyst.enter(call, number_of({placed.call, placed.place}));
      });
    else
      analyst.enter_other();
    if (next_) next_->call_began(call, return_address);
  }

  void kernel_began(std::string_view name) override {
    analyst.enter_other();
    if (next_) next_->kernel_began(name);
  }

  void sleep_began() override {
    analyst.enter_other();
    if (next_) next_->sleep_began();
  }

  void ended() override {
    if (analyst.leaves_call()) on_observers_stack([&] { analyst.end_call(); });
    if (next_) next_->ended();
  }

  trace::NamedSite name_of(int number, SourceLines& lines) const {
    const auto [call, place] = sites_[number];
    return call ? name_site(call->name, *place, lines) : trace::NamedSite{};
  }

  analysis::Analyst analyst;

 private:
  using Site = std::pair<const mpi::Call*, const CodeLocation*>;
  struct ByPlace {
    std::size_t operator()(const Site& site) const noexcept { return std::hash<const void*>()(site.second); }
  };

  int number_of(const Site& site) {
    const auto [known, is_new] = numbers_.try_emplace(site, sites_.size());
    if (is_new) sites_.push_back(site);
    return known->second;
  }

  RankObserver* next_;
  std::vector<Site> sites_{Site{}};  // the first is Analyst::kNoSite
  std::unordered_map<Site, int, ByPlace> numbers_;
};

CallFollower* call_follower = nullptr;

}  // namespace

bool wants_analysis(const Settings& settings) { return settings.analyse || has_json_trace(settings); }

void start_analysis(mpi::Job& job, const Settings& settings) {
  rank_observer = call_follower = new CallFollower(job, settings, rank_observer);
  job.causes = &call_follower->analyst;
}

std::vector<analysis::Stay> finish_analysis(Results& results) {
  if (!call_follower) return {};
  if (results.outcome != "finished" && results.outcome != "stopped") {
    if (settings().analyse) notice("there is no analysis, since the run did not come to its end.");
    return {};
  }
  analysis::Findings found = call_follower->analyst.conclude(results.simulated_seconds);
  SourceLines lines("the analysis");
  const Diagnosis diagnosis =
      diagnose(found, platform(), [&](int site) { return call_follower->name_of(site, lines); });
  results.analysis = diagnosis.json;
  if (settings().analyse)
    for (const std::string& line : diagnosis.lines) notice(line);
  return std::move(found.stays);
}

}  // namespace emu::shim
