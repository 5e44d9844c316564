#include "preload/core/ranks.h"

#include <sys/resource.h>

#include <algorithm>

#include "libemu/base/format.h"
#include "libemu/mpi/meter.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"

namespace emu::shim {

RankStacks* detail::rank_stacks = nullptr;

namespace {

constexpr std::size_t kUsualStack = std::size_t{8} << 20;
// Stacks that lie megabytes apart need a page of page tables each, which is as much as most of them use.
constexpr int kMostRanksWithUsualStacks = 250'000;
constexpr std::size_t kSmallStack = std::size_t{256} << 10;
// Like mpiexec, give the others a moment to say why the run fails before ending them.
constexpr Seconds kGraceAfterFailure = 1;

int living_ranks = 0;
int first_failure = 0;
int failed_rank = 0;
bool failure_is_crash = false;
Event end_of_grace;

std::size_t stack_size(const Settings& settings) {
  if (settings.stack_size) return *settings.stack_size;
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const std::size_t usual = limit.rlim_cur == RLIM_INFINITY ? 8 * kUsualStack : limit.rlim_cur;
  if (settings.ranks <= kMostRanksWithUsualStacks || usual <= kSmallStack) return usual;
  notice(format("with over {} ranks, each has a stack of {} KiB to save memory; --stack-size changes that.",
                kMostRanksWithUsualStacks, kSmallStack / 1024));
  return kSmallStack;
}

void abort_after_failure(Event&) {
  abort_run(first_failure, format("rank {} ended with status {} without MPI_Finalize, which ends the run.",
                                  failed_rank, first_failure));
}

}  // namespace

bool RankStacks::overflowed_at(const void* address) const {
  return Stacks::overflowed_at(address) || std::ranges::any_of(later_, [&](const Stacks& stack) {
           return stack.overflowed_at(address).has_value();
         });
}

int most_spawned(const Settings& settings) {
  constexpr int kUsualMost = 16384;
  return std::max(kUsualMost, settings.universe_size.value_or(0) - settings.ranks);
}

std::deque<Launch>& launches() {
  static auto& all = *new std::deque<Launch>;
  return all;
}

void add_launches(std::span<const Application> applications, int first) {
  for (const Application& application : applications) {
    for (mpi::Process& process : job().processes().subspan(first, application.ranks))
      process.launch = static_cast<int>(launches().size());
    launches().push_back({application, static_cast<int>(&application - applications.data())});
    first += application.ranks;
  }
}

void doubt_once(std::string_view message) {
  if (std::ranges::count(detail::run.results.warnings, message) == 0) doubt(message);
}

void start_added_ranks(int first, Seconds time) {
  for (mpi::Process& process : job().processes().subspan(first)) {
    process.main.body = job().process(0).main.body;
    process.main.clock = time;
    if (job().meter) job().meter->rank_starts(process.rank, time);
    job().spawn(process.main, rank_stacks().add());
    ++living_ranks;
  }
}

void spawn_ranks(mpi::Job& job, const Settings& settings, void (*body)(Fiber&)) {
  detail::rank_stacks = new RankStacks(job.size(), stack_size(settings));
  rank_stacks().take_top_pages();
  living_ranks = job.size();
  for (mpi::Process& process : job.processes()) {
    process.main.body = body;
    job.spawn(process.main, rank_stacks()[process.rank]);
  }
}

void end_rank(int status) {
  const EmulatorScope scope;
  Engine& engine = job().engine;
  run_end_hooks();
  if (job().meter) job().meter->rank_ends();
  status &= 0xff;
  if (status != 0 && first_failure == 0) {
    first_failure = status;
    failed_rank = current_rank();
    failure_is_crash = driver.report_if_crash();
    if (current_process().stage != mpi::Stage::Finalized) {
      end_of_grace.fire = abort_after_failure;
      engine.schedule(end_of_grace, current_actor().clock + kGraceAfterFailure);
    }
  }
  if (--living_ranks == 0) engine.cancel(end_of_grace);
  engine.finish_current();
}

bool all_ranks_ended() { return living_ranks == 0; }

int exit_status_of_ranks() { return first_failure; }

bool a_rank_crashed() { return failure_is_crash; }

}  // namespace emu::shim
