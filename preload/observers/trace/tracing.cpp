#include "preload/observers/trace/tracing.h"

#include <algorithm>
#include <cerrno>
#include <memory>

#include "libemu/base/error.h"
#include "libemu/engine/context.h"
#include "libemu/engine/stacks.h"
#include "libemu/trace/writers.h"
#include "launcher/summary.h"
#include "preload/image/stacks/call_sites.h"
#include "preload/core/interrupted.h"
#include "preload/core/ranks.h"
#include "preload/core/run.h"
#include "preload/image/stacks/source_lines.h"

namespace emu::shim {
namespace {

using trace::Activity;
using trace::Category;

constexpr std::size_t kStackBytes = std::size_t{1} << 20;
constexpr std::size_t kMostLinks = 50;
constexpr std::size_t kMostCallSites = 100;

bool finishing = false;

// A hook may be under the program's frames, which an exception must not unwind.
void on_failure(const std::string& message) {
  if (finishing) throw InputError(message);
  if (!std::exchange(tracing, false)) fail(kStatusBadInput, message);  // before the run
  interrupt_run(kStatusBadInput, message);
}

std::vector<bool> shown_ranks() {
  std::vector<bool> shown(job().size(), settings().trace_ranks.empty());
  for (const auto [first, last] : settings().trace_ranks)
    for (int rank = first; rank <= std::min(last, job().size() - 1); ++rank) shown[rank] = true;
  return shown;
}

struct Tracer {
  trace::Timeline timeline{settings().trace, shown_ranks(), settings().trace_from, settings().trace_until,
                           on_failure};
  trace::RankTimes times{timeline, settings().stop_at.value_or(kInfinity)};
  trace::TrafficRecorder traffic{job().engine, timeline, times};
  std::unordered_map<const char*, trace::Occupation> calls;
  Stacks stack{1, kStackBytes};
  SavedContext own = make_context(stack[0], nullptr, nullptr);  // never run: work is done below it
  SavedContext caller = nullptr;
};

Tracer* tracer = nullptr;

// Times left on a rank's dead stack would show through the padding of a later poll's frames. A loop that
// goes nowhere would look as if it counted, and the trace would change the prediction.
template <typename Work>
void on_own_stack(Work work) {
  const auto run = [](void* argument) {
    const int saved_errno = errno;
    (*static_cast<Work*>(argument))();
    errno = saved_errno;
    return tracer->caller;
  };
  emu_switch_context(&work, run, &tracer->caller, &tracer->own);
}

// A non-blocking collective may run the program's own reduction, on a fiber with another clock.
bool on_main_fiber() { return job().engine.current() == &current_process().fiber; }

trace::Occupation occupation_in(std::string_view function) {
  const int name = tracer->timeline.number_of(function, Category::Mpi);
  if (function == "MPI_Iprobe" || function == "MPI_Improbe")
    return {.activity = Activity::Poll, .name = name, .poll_cost = platform().calls.probe};
  if ((function.starts_with("MPI_Test") && function != "MPI_Test_cancelled") ||
      function == "MPI_Request_get_status" || function == "MPI_Win_test")
    return {.activity = Activity::Poll, .name = name, .poll_cost = platform().calls.test};
  if (function == "MPI_Wtime") return {Activity::ClockRead, name};
  return {function == "MPI_Finalize" ? Activity::IdleCall : Activity::Call, name};
}

void begin_call(const char* function, const CodeLocation& site) {
  const auto [known, is_new] = tracer->calls.try_emplace(function);
  if (is_new) known->second = occupation_in(function);
  trace::Occupation occupation = known->second;
  occupation.site = &site;
  tracer->times.begin(current_rank(), occupation, job().clock());
}

std::vector<trace::NamedSite> costliest_sites() {
  std::vector<trace::NamedSite> sites;
  SourceLines lines;
  for (const trace::SiteCost& cost : tracer->times.costliest_sites(kMostCallSites)) {
    const auto& place = *static_cast<const CodeLocation*>(cost.site);
    const SourceLine source = lines.find(place);
    sites.push_back({tracer->timeline.names[cost.name].text, place.function, source.file, source.line,
                     place.file, place.offset, cost.calls, cost.seconds});
  }
  return sites;
}

trace::TimeSplit close_rank(const mpi::Process& process, Seconds end_of_run) {
  const Fiber& fiber = process.fiber;
  if (fiber.finished) return tracer->times.close(process.rank, fiber.clock);
  if (fiber.clock < end_of_run) tracer->times.blocked(process.rank, fiber.clock, end_of_run);
  return tracer->times.close(process.rank, end_of_run);
}

}  // namespace

void start_tracing() {
  tracer = new Tracer;
  trace::messages = &tracer->traffic;
  tracing = true;
}

void trace_switch(Fiber& fiber) {
  if (fiber.clock < job().engine.now() && &fiber == &job().process(fiber.owner).fiber)
    tracer->times.blocked(fiber.owner, fiber.clock, job().engine.now());
  switch_to_owner(fiber);
}

void trace_call(const char* function, const void* return_address) {
  if (!on_main_fiber()) return;
  bool is_direct = false;
  on_own_stack([&] {
    const CodeLocation& caller = locate(static_cast<const std::byte*>(return_address) - 1);
    is_direct = !caller.in_runtime;
    if (is_direct) begin_call(function, caller);
  });
  if (is_direct) return;
  // It came through the bindings of Fortran or C++.
  const CallStack& stack = current_call_stack();
  on_own_stack([&] { begin_call(function, *site_of(stack).frames.front()); });
}

void trace_kernel(std::string_view name) {
  if (!on_main_fiber()) return;
  on_own_stack([&] {
    tracer->times.begin(current_rank(),
                        {Activity::Kernel, tracer->timeline.number_of(name, Category::Kernel)},
                        job().clock());
  });
}

void trace_sleep() {
  if (on_main_fiber())
    on_own_stack([] { tracer->times.begin(current_rank(), {Activity::Sleep}, job().clock()); });
}

void trace_end() {
  if (on_main_fiber()) on_own_stack([] { tracer->times.end(current_rank(), job().clock()); });
}

Seconds trace_end_returning(Seconds time) {
  static volatile Seconds kept = 0;
  kept = time;
  trace_end();
  return kept;
}

void finish_trace(const Results& results) {
  finishing = true;
  // Whether or not this succeeds, the spool's room on the disk is given back.
  const std::unique_ptr<Tracer> last_use(tracer);
  tracing = false;
  trace::messages = nullptr;
  trace::Totals totals{.command = settings().command,
                       .platform = platform().name,
                       .outcome = results.outcome,
                       .simulated = results.simulated_seconds};
  tracer->traffic.cut_off(totals.simulated);
  for (int rank = 0; rank < job().size(); ++rank) {
    const mpi::Process& process = job().process(rank);
    totals.time.push_back(close_rank(process, totals.simulated));
    totals.host_of_rank.push_back(process.host);
    totals.hosts.try_emplace(process.host, platform().host_name(process.host));
  }

  trace::Draft file(settings().trace, on_failure);
  if (trace::format_of(settings().trace) == trace::Format::Json) {
    totals.matrix = tracer->traffic.matrix();
    totals.links = tracer->traffic.busiest_links(kMostLinks, platform());
    totals.contention = tracer->traffic.contention();
    totals.call_sites = costliest_sites();
    trace::write_json(tracer->timeline, totals, file);
  } else {
    trace::write_paje(tracer->timeline, totals, file);
  }
  file.publish();
}

}  // namespace emu::shim
