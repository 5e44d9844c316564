// Linux grants memory freely, and kills a process without a word once too much of it has been touched. A rank
// can touch gigabytes without calling anything, so a timer on the simulator's CPU time looks at what is left:
// once a second while there is plenty, and more often as it shrinks. A thread would do as well, but would
// make glibc lock its heap and streams in every run.
#include "preload/libc/memory/shortage.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <utility>

#include "launcher/summary.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "libemu/memory/limits.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/core/owned_memory.h"
#include "preload/core/run.h"
#include "preload/libc/memory/census.h"

namespace emu::shim {

__thread volatile bool detail::inside_heap = false;
volatile bool detail::stop_is_due = false;

namespace {

using census::Holding;

// Ignored by default, also by debuggers.
constexpr int kTickSignal = SIGURG;
constexpr BytesPerSecond kFastestFilling = 20e9;
constexpr Seconds kShortestPeriod = 0.001;
constexpr Seconds kLongestPeriod = 0.999;
constexpr std::size_t kReserveBytes = std::size_t{8} << 20;
constexpr Bytes kSmallestWorthFolding = 4096;
constexpr std::size_t kSitesShown = 5;

const MemoryLimits* limits = nullptr;
int timer = 0;
int ticks_to_look = 0;
Headroom latest{};
void* reserve = nullptr;  // addresses and a mapping, given back for the report
pid_t emulator_process = 0;
bool stopping = false;

std::string as_option(Bytes size) {
  const auto power = std::bit_floor(static_cast<std::uint64_t>(size));
  return power >= 1 << 20 ? format("{}MiB", power >> 20) : format("{}KiB", power >> 10);
}

// `measure` is what ran out.
std::vector<Holding> largest_holdings(Bytes Holding::*measure) {
  std::vector<Holding> holdings = census::holdings();
  std::ranges::stable_sort(holdings, std::greater{}, measure);
  holdings.resize(std::min(holdings.size(), kSitesShown));
  return holdings;
}

std::string describe(const std::vector<Holding>& holdings) {
  std::string text = holdings.empty() ? "" : "\nThe largest allocation sites, over all ranks:";
  for (const Holding& holding : holdings)
    text += format("\n  {} allocated, {} touched, in {} of up to {}{}: {}", describe_size(holding.allocated),
                   describe_size(holding.resident),
                   holding.blocks == 1 ? "1 block" : format("{} blocks", holding.blocks),
                   describe_size(holding.largest_block), holding.site->for_runtime ? ", for a library" : "",
                   holding.site->describe());
  return text;
}

// emuscale itself emulates up to so many ranks.
std::string scaling_remedy() {
  constexpr int kMostRanksToLearnFrom = 64;
  if (rank_count() <= kMostRanksToLearnFrom) return "";
  return "\nTo predict this run from a few ranks, with no profile, give the same command to emuscale, and "
         "the arguments of a small problem with --small.";
}

std::string sites_and_remedy(Bytes Holding::*measure, Bytes in_all) {
  const std::vector<Holding> holdings = largest_holdings(measure);
  Bytes threshold = INT64_MAX;
  Bytes foldable = 0;
  for (const Holding& holding : holdings) {
    const Bytes usual_block = holding.allocated / holding.blocks;
    const bool matters = holding.*measure * 8 >= holdings.front().*measure;
    if (!matters || holding.site->for_runtime || usual_block < kSmallestWorthFolding) continue;
    foldable += holding.*measure;
    threshold = std::min(threshold, usual_block);
  }
  if (foldable == 0 || foldable < in_all / 4)
    return describe(holdings) +
           "\nFolding would not help: most of it is in small blocks, variables, stacks or messages. Use "
           "fewer ranks, a smaller problem or a smaller --stack-size." +
           scaling_remedy();
  return format(
      "{}\nIf their contents do not steer the program, fold them with --fold-above {}. To choose site by "
      "site, run a small case with --advise FILE.{}",
      describe(holdings), as_option(threshold), scaling_remedy());
}

void make_room_for_report() {
  stopping = true;
  detail::stop_is_due = false;
  detail::side = detail::Side::Emulator;
  munmap(reserve, kReserveBytes);
}

void set_period(Bytes left) {
  Seconds period = std::clamp(static_cast<double>(left) / kFastestFilling, kShortestPeriod, kLongestPeriod);
  // The same signal lets the measuring look at the host in the middle of a long burst.
  constexpr Seconds kProbingPeriod = 0.004;
  ticks_to_look =
      settings().compute == ComputeMode::Measure ? std::max(1, static_cast<int>(period / kProbingPeriod)) : 1;
  period /= ticks_to_look;
  const timespec time{0, static_cast<long>(period * 1e9)};
  const itimerspec setting{time, time};
  syscall(SYS_timer_settime, timer, 0, &setting, nullptr);
}

void on_tick(int) {
  if (stopping || !may_touch_records()) return;
  if (detail::measuring && in_application() && !detail::inside_heap) probe_within_burst();
  if (--ticks_to_look > 0) return;
  const int error = errno;
  const Headroom earlier = std::exchange(latest, limits->headroom());
  set_period(latest.left);
  // While we do not grow, a shortage is another process's doing, and may pass.
  if (detail::stop_is_due || (latest.is_short() && latest.held > earlier.held)) {
    // The emulator's own records may be half written, so it gets one more period to return to a rank.
    if (!detail::inside_heap && (in_application() || detail::stop_is_due)) stop_for_lack_of_memory();
    detail::stop_is_due = true;
  }
  errno = error;
}

bool can_stop() {
  return limits && !stopping && may_touch_records() && syscall(SYS_getpid) == emulator_process;
}

Bytes limit_on(int resource) {
  rlimit limit{};
  getrlimit(static_cast<__rlimit_resource_t>(resource), &limit);
  return static_cast<Bytes>(std::min<rlim_t>(limit.rlim_cur, INT64_MAX));
}

[[noreturn]] void stop_after_refusal(Bytes size, std::int64_t most_mappings) {
  std::string cause = "the kernel grants this process no more addresses";
  if (limit_on(RLIMIT_DATA) != INT64_MAX)
    cause = format("all ranks share the {} of `ulimit -d`", describe_size(limit_on(RLIMIT_DATA)));
  if (limit_on(RLIMIT_AS) < limit_on(RLIMIT_DATA))
    cause = format("all ranks share the {} of `ulimit -v`", describe_size(limit_on(RLIMIT_AS)));
  if (most_mappings != 0) cause = format("all ranks share the {} of vm.max_map_count", most_mappings);
  const std::string what =
      format("out of {}: rank {} cannot have {} more, since {}.", most_mappings != 0 ? "mappings" : "memory",
             current_rank(), describe_size(size), cause);
  if (most_mappings == 0) abort_run(kStatusFailure, what + sites_and_remedy(&Holding::allocated, 0));
  abort_run(kStatusFailure,
            format("{}{}\nUse fewer ranks{}, or have root raise vm.max_map_count.", what,
                   describe(largest_holdings(&Holding::allocated)),
                   settings().privatize == Privatization::Dlopen ? " or --privatize mmap" : ""));
}

// The program's own mappings are not on the heap, but they share the count with all other ranks.
}  // namespace

void check_memory_for(int ranks) {
  constexpr auto kLeastPerRank = static_cast<Bytes>(kPageBytes);  // the top of its stack
  Headroom room = MemoryLimits().headroom();
  room.limit = std::max(room.limit, room.left);  // a control group may swap beyond its limit
  if (limit_on(RLIMIT_AS) < room.limit) room = {.bound_by = "`ulimit -v`", .limit = limit_on(RLIMIT_AS)};
  if (ranks * kLeastPerRank <= room.limit) return;
  throw ResourceError(
      format("out of memory: {} ranks need more than {}, which exceeds the {} of {}.\n"
             "Use fewer ranks or more memory: each takes about 8 kB, besides the program's own data.",
             ranks, describe_size(ranks * kLeastPerRank), describe_size(room.limit), room.bound_by));
}

void start_watching_memory() {
  limits = new MemoryLimits;
  latest = limits->headroom();
  emulator_process = static_cast<pid_t>(syscall(SYS_getpid));
  reserve = mmap(nullptr, kReserveBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  struct sigaction action {};
  action.sa_handler = on_tick;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  EMU_REAL(sigaction)(kTickSignal, &action, nullptr);
  sigevent event{.sigev_signo = kTickSignal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0) set_period(latest.left);
}

void stop_for_lack_of_memory() {
  make_room_for_report();
  abort_run(kStatusFailure,
            format("out of memory: only {} is left of the {} of {}.{}",
                   describe_size(std::max<Bytes>(latest.left, 0)), describe_size(latest.limit),
                   latest.bound_by, sites_and_remedy(&Holding::resident, latest.held)));
}

void stop_if_out_of_mappings(std::size_t size) {
  if (!in_application() || !can_stop()) return;
  const EmulatorScope scope;
  if (const std::int64_t most = limits->exhausted_mappings()) {
    make_room_for_report();
    stop_after_refusal(static_cast<Bytes>(size), most);
  }
}

void explain_refusal(std::size_t size) {
  constexpr std::size_t kBeyondAnyMachine = std::size_t{1} << 44;
  if (size >= kBeyondAnyMachine || !can_stop() || current_rank() < 0) return;
  struct sysinfo host {};
  sysinfo(&host);
  const auto asked = static_cast<Bytes>(size);
  if (asked < std::min({static_cast<Bytes>((host.totalram + host.totalswap) * host.mem_unit),
                        limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA)})) {
    make_room_for_report();
    stop_after_refusal(asked, limits->exhausted_mappings());
  }
  static bool explained = false;
  if (std::exchange(explained, true)) return;
  notice(
      format("out of memory: rank {} is refused {}, more than any process may have here, at {}.\n"
             "If the contents do not steer the program, fold them with --fold-above {}.",
             current_rank(), describe_size(asked), current_call_site().describe(), as_option(asked)));
}

}  // namespace emu::shim
