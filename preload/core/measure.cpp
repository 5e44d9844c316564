// Bursts between calls can be a few dozen nanoseconds long, and the thread's CPU clock takes a system call to
// read. So bursts are timed on the monotonic clock, less the cost of reading it; and the CPU clock is only
// consulted after a long one, to leave out any time during which the host ran something else.
#include "preload/core/measure.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <optional>
#include <unordered_map>
#include <utility>

#include "libemu/base/format.h"
#include "libemu/compute/burst_class.h"
#include "libemu/compute/cold_penalty.h"
#include "libemu/mpi/meter.h"
#include "preload/core/adopted_threads.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/core/warming.h"

namespace emu::shim {

bool detail::measuring = false;

namespace {

constexpr Nanoseconds kLongBurst = 20'000;
constexpr Nanoseconds kLongestBetweenProbes = 100'000;
// Bursts are judged as if the host had this clock, whatever it had at the time.
constexpr double kSteadyGigahertz = 2.5;
constexpr unsigned kBitsOfRank = 22;
constexpr std::uint32_t kCodePage = 4096;
constexpr std::uint64_t kScrambler = 0x9e3779b97f4a7c15;

// What is known of the burst in progress, apart from its present piece.
struct BurstSoFar {
  Nanoseconds length = 0;
  Nanoseconds waited = 0;  // part of the length: for other threads
  Nanoseconds paused_at = 0;
  Seconds charged = 0;
  double traffic_charged = 0;
  int probes = 0;
  double gigahertz = 0;  // these two are sums over the probes
  double contention = 0;
  Caches caches = Caches::Warm;
};

struct CachedClass {
  std::uint64_t key = 0;
  BurstClass* bursts = nullptr;
};

HostCore host;
BurstSoFar burst;
Nanoseconds piece_start = 0;
Nanoseconds checked_at = 0;
Nanoseconds off_cpu_when_checked = 0;
Nanoseconds (*end_burst_of_threads)(Nanoseconds) = nullptr;
CallPath (*call_path)() = nullptr;
const TrafficHooks* traffic_hooks = nullptr;
Nanoseconds burst_began = 0;
Nanoseconds cpu_of_other_threads = 0;
double reading_cost = 0;
double speed_of_all_hosts = 0;  // if they are alike
Seconds seconds_per_steady_nanosecond = 0;

HostNoise noise;
auto& classes = *new std::unordered_map<std::uint64_t, BurstClass>;
auto& first_of_kin = *new std::unordered_map<std::uint64_t, const BurstClass*>;
std::array<CachedClass, 256> recent_classes;
auto& last_class_from = *new std::unordered_map<std::uint32_t, const BurstClass*>;
auto& cold_penalties = *new std::unordered_map<std::uint64_t, ColdPenalty>;
double measured_in_all = 0;
double waited_for_quiet = 0;

Nanoseconds read_cpu_clock(clockid_t clock) {
  timespec cpu{};
  EMU_REAL(clock_gettime)(clock, &cpu);
  return cpu.tv_sec * 1'000'000'000 + cpu.tv_nsec;
}

Nanoseconds off_cpu_since_last_check(Nanoseconds now) {
  checked_at = now;
  const Nanoseconds off_cpu = now - read_cpu_clock(CLOCK_THREAD_CPUTIME_ID);
  return off_cpu - std::exchange(off_cpu_when_checked, off_cpu);
}

[[gnu::noinline]] Nanoseconds end_piece(Nanoseconds now = read_host_clock()) {
  const Nanoseconds length = now - piece_start;
  return length < kLongBurst ? length
                             : length - std::clamp<Nanoseconds>(off_cpu_since_last_check(now), 0, length);
}

void probe_host() {
  host.probe(reading_cost);
  const CoreSpeed usual = host.usual_speed();
  const double conversion = platform().core ? usual.overall() / platform().core->overall() : 1;
  seconds_per_steady_nanosecond = 1e-9 * kSteadyGigahertz / usual.gigahertz * conversion;
}

void count_last_probe() {
  ++burst.probes;
  burst.gigahertz += host.gigahertz();
  burst.contention += host.contention();
}

// A short run may fall wholly into a time when the core is shared, and then has nothing to judge that by.
// Waiting costs no CPU time.
[[gnu::noinline]] void wait_for_quiet_core(std::uint32_t call_site) {
  constexpr double kLeastWorthWaitingFor = 2e5;
  constexpr timespec kWhile{0, 500'000};
  const double patience = std::min(500 * measured_in_all, 1e9 + measured_in_all / 10);
  if (measured_in_all < kLeastWorthWaitingFor || waited_for_quiet > patience || end_burst_of_threads) return;
  const auto last = last_class_from.find(call_site);
  if (last != last_class_from.end() && !last->second->lacks_quiet_bursts()) return;
  const int programs_errno = errno;
  for (int quiet_probes = 0; quiet_probes < 2 && waited_for_quiet <= patience;) {
    const Nanoseconds start = read_host_clock();
    EMU_REAL(syscall)(SYS_nanosleep, &kWhile, nullptr);
    for (int probe = 0; probe < 6; ++probe) probe_host();
    quiet_probes = host.is_quiet() ? quiet_probes + 1 : 0;
    waited_for_quiet += static_cast<double>(host.probed_at() - start);
  }
  errno = programs_errno;
}

// Only an address's place in its page is the same in every rank's copy of the code.
std::uint32_t site_of(const void* caller, const mpi::Actor& actor, const void* frame) {
  const std::ptrdiff_t depth = actor.stack.data() + actor.stack.size() - static_cast<const std::byte*>(frame);
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(caller) % kCodePage +
                                    depth / 8 * kCodePage);
}

// Classes are kin if they start at one depth of the stack, and end in the same use of one function.
BurstClass& find_class(std::uint64_t key, std::uint32_t start, CallPath path) {
  if (const auto known = classes.find(key); known != classes.end()) return known->second;
  if (path.empty()) return classes[key];
  std::uint64_t kin = start / kCodePage;
  for (const void* call : path.subspan(1)) kin = kin * kScrambler + reinterpret_cast<std::uintptr_t>(call);
  const BurstClass*& first = first_of_kin[kin];
  BurstClass& made = classes.try_emplace(key, first).first->second;
  if (!first) first = &made;
  return made;
}

BurstClass& class_between(std::uint32_t start, std::uint32_t end, bool is_long) {
  const CallPath path = is_long && call_path ? call_path() : CallPath{};
  const std::uint64_t key = (std::uint64_t{start} << 32 | end) * kScrambler ^
                            reinterpret_cast<std::uintptr_t>(path.data()) * kScrambler >> 1;
  CachedClass& cached = recent_classes[key >> 56];
  if (cached.key != key || !cached.bursts) {
    cached = {key, &find_class(key, start, path)};
    last_class_from[start] = cached.bursts;
  }
  return *cached.bursts;
}

// What cold caches have added to a burst or a piece of that length, if that is known.
std::optional<double> penalty_in(double length, Caches caches, std::uint32_t start, std::uint32_t end) {
  if (caches == Caches::Warm) return 0;
  if (caches == Caches::Neglected) return std::nullopt;
  ColdPenalty& penalty = cold_penalties[std::uint64_t{start} << 32 | end];
  if (caches == Caches::WarmSample) {
    penalty.add_warm(length);
    return 0;
  }
  if (caches == Caches::ColdSample) penalty.add_cold(length);
  const std::optional<double> added = penalty.in(length);
  if (added) warming::penalty = warming::penalty.value_or(0) + *added;
  return added;
}

void doubt_restless_host() {
  constexpr double kLongEnoughToTell = 1e8;
  if (measured_in_all > kLongEnoughToTell && !host.has_been_steady())
    doubt(
        "this machine's core never ran at a steady speed, so the program's own code may be charged too much. "
        "Run it again when the machine is less busy.");
}

Seconds simulated_time_of_steady(double nanoseconds) {
  return nanoseconds * seconds_per_steady_nanosecond / relative_speed();
}

double at_steady_clock(double length, double gigahertz) { return length * gigahertz / kSteadyGigahertz; }

// How many of them worked at once, on average. Those of other ranks have been parked.
[[gnu::noinline]] double count_threads(Nanoseconds of_main, Nanoseconds longest) {
  const Nanoseconds others =
      read_cpu_clock(CLOCK_PROCESS_CPUTIME_ID) - read_cpu_clock(CLOCK_THREAD_CPUTIME_ID);
  const Nanoseconds spent = others - std::exchange(cpu_of_other_threads, others);
  // In a short burst, that is mostly the cost of waking and parking them.
  if (longest < 5 * kLongBurst) {
    if (mpi::Meter* meter = job().meter)
      meter->may_have_missed(simulated_time(static_cast<double>(of_main + spent - longest)),
                             simulated_time(static_cast<double>(longest)));
    return 1;
  }
  const double threads = std::max(1.0, static_cast<double>(of_main + spent) / static_cast<double>(longest));
  const double cores = job().nodes.cores_of(current_rank());
  if (static bool told = false; threads > cores + 0.5 && !std::exchange(told, true))
    notice(format("rank {} has more threads at work than cores ({:.3g}), so they share those.",
                  current_rank(), cores));
  return threads;
}

}  // namespace

double relative_speed() {
  return speed_of_all_hosts != 0 ? speed_of_all_hosts
                                 : platform().group_of(current_process().host).relative_speed;
}

double speed_of_real_core() { return host.usual_speed().overall(); }

Seconds simulated_time(double host_nanoseconds) {
  if (seconds_per_steady_nanosecond == 0) return 1e-9 * host_nanoseconds / relative_speed();
  return simulated_time_of_steady(at_steady_clock(host_nanoseconds, host.gigahertz()));
}

[[gnu::noinline]] void detail::restart_burst() {
  piece_start = read_host_clock();
  if (piece_start - checked_at < kLongBurst) return;
  if (piece_start - host.probed_at() > kLongestBetweenProbes) probe_host();
  off_cpu_since_last_check(read_host_clock());
  piece_start = read_host_clock();
}

void detail::start_burst() {
  if (!host.is_quiet()) wait_for_quiet_core(current_actor().call_site);
  if (warming::is_due) burst.caches = warming::warm(current_actor().call_site);
  if (traffic_hooks) traffic_hooks->begin_burst();
  restart_burst();
  burst_began = piece_start;
}

void detail::charge_burst(const void* caller) {
  const Nanoseconds now = read_host_clock();
  Nanoseconds elapsed = end_piece(now) + std::exchange(burst.length, 0);
  Nanoseconds on_host = elapsed;
  double threads = 1;
  if (end_burst_of_threads && !detail::threads_are_actors) [[unlikely]] {
    elapsed = end_burst_of_threads(elapsed);
    threads = count_threads(on_host - burst.waited, elapsed);
    if (threads > 1) on_host = now - burst_began;
  }
  if (traffic_hooks) traffic_hooks->end_burst(now);
  count_last_probe();
  if (elapsed >= kLongBurst) {
    probe_host();
    count_last_probe();
  }
  const BurstSoFar ended = std::exchange(burst, {.caches = burst.caches});
  warming::computed += elapsed;

  mpi::Actor& actor = current_actor();
  const std::uint32_t site = site_of(caller, actor, __builtin_frame_address(0));
  const std::uint32_t start = std::exchange(actor.call_site, site);
  double work = at_steady_clock(static_cast<double>(elapsed) - reading_cost, ended.gigahertz / ended.probes);
  const std::optional<double> penalty = penalty_in(work, ended.caches, start, site);
  work -= penalty.value_or(0);
  const bool is_long = static_cast<double>(elapsed) - penalty.value_or(0) >= kLongBurst / 2.0;
  BurstClass& kind = class_between(start, site, is_long);
  if (running_stopwatches == 0) {
    if (is_long) measured_in_all += work;
    // Each thread has a history of its own.
    const auto worker = static_cast<int>(actor.owner + (actor.number << kBitsOfRank));
    const Burst timed{worker, work, ended.contention / ended.probes, !penalty, penalty.value_or(0)};
    work = kind.work_in(timed, noise);
  }
  const double traffic =
      traffic_hooks ? traffic_hooks->traffic_in({&kind, start, work, static_cast<double>(on_host)}) : 0;
  Seconds due = simulated_time_of_steady(work) - ended.charged;
  // A thread may have been spinning until the time that its pieces took it to, so those stand.
  if (threads_are_actors && ended.paused_at > 0) [[unlikely]]
    due = simulated_time(static_cast<double>(elapsed - ended.paused_at) - penalty.value_or(0));
  if (due > 0)
    detail::charge_measured(
        {due, std::max(traffic - ended.traffic_charged, 0.0), threads, Work::Kind::Timed});
}

void detail::leave_program(const void* caller) {
  if (!threads_are_actors && !ranks_meet) [[likely]]
    return charge_burst(caller);
  if (measuring) charge_burst(caller);
  if (threads_are_actors) thread_hooks.left_program();
  if (ranks_meet) driver.meet_on_leaving_program();
}

void detail::return_to_program() {
  if (ranks_meet) [[unlikely]]
    driver.meet_on_return_to_program();
  if (threads_are_actors) [[unlikely]]
    thread_hooks.returns_to_program();
  if (measuring) start_burst();
}

void probe_within_burst() {
  count_last_probe();
  probe_host();
}

Nanoseconds burst_age() { return burst.length + read_host_clock() - piece_start; }

void pause_burst(void (*let_others_run)()) {
  detail::side = detail::Side::Emulator;
  const Nanoseconds now = read_host_clock();
  Nanoseconds piece = end_piece(now);
  {
    const EmulatorScope scope;
    const double traffic = traffic_hooks ? traffic_hooks->end_piece(now, piece) : 0;
    probe_within_burst();
    warming::computed += piece;
    const std::uint32_t site = current_actor().call_site;
    piece -= std::llround(penalty_in(static_cast<double>(piece), burst.caches, site, ~site).value_or(0));
    const auto last = last_class_from.find(site);
    const double slowdown =
        last == last_class_from.end() ? 1 : last->second->slowdown(host.contention(), noise);
    const Seconds time = simulated_time(static_cast<double>(piece) / slowdown);
    BurstSoFar paused = std::exchange(burst, {});
    paused.paused_at = paused.length += piece;
    paused.charged += time;
    paused.traffic_charged += traffic;
    detail::charge_measured({time, traffic, 1, Work::Kind::Timed});
    let_others_run();
    burst = paused;
    if (warming::is_due) burst.caches = warming::warm(~site);
    if (traffic_hooks) traffic_hooks->begin_burst();
  }
  detail::restart_burst();
  detail::side = detail::Side::Application;
}

void excuse_from_burst(Nanoseconds most) {
  burst.length += std::max<Nanoseconds>(end_piece() - most, 0);
  detail::restart_burst();
}

Nanoseconds set_aside_rest_of_burst() {
  const Nanoseconds rest = end_piece();
  detail::restart_burst();
  return rest;
}

Seconds start_of_burst() { return current_actor().clock - burst.charged; }

void class_bursts_by(CallPath (*path)()) { call_path = path; }

void measure_threads_with(Nanoseconds (*end_burst)(Nanoseconds)) { end_burst_of_threads = end_burst; }

Nanoseconds burst_so_far() {
  burst.length += end_piece();
  detail::restart_burst();
  return burst.length;
}

void lengthen_burst(Nanoseconds time, bool has_waited) {
  burst.length += time;
  if (has_waited) burst.waited += time;
}

void measure_traffic_with(const TrafficHooks& hooks) { traffic_hooks = &hooks; }

bool measures_traffic() { return traffic_hooks != nullptr; }

Nanoseconds cpu_time_of_thread() { return read_cpu_clock(CLOCK_THREAD_CPUTIME_ID); }

void leave_out_of_burst(Nanoseconds duration) {
  piece_start = std::min(piece_start + duration, read_host_clock());
}

void limit_time_in_heap(Nanoseconds began, Nanoseconds most) {
  const Nanoseconds now = read_host_clock();
  const auto reading = static_cast<Nanoseconds>(reading_cost);
  // A signal may have begun a new piece meanwhile.
  Nanoseconds excess = std::max<Nanoseconds>(now - std::max(began, piece_start) - reading - most, 0);
  // If the host ran something else in that time, it must not be left out twice.
  if (excess >= kLongBurst) excess = std::max(excess, off_cpu_since_last_check(now));
  piece_start = std::min(piece_start + excess + 2 * reading, now + reading);
}

void start_measuring() {
  std::array<Nanoseconds, 512> empty_bursts{};
  for (Nanoseconds& length : empty_bursts) {
    checked_at = read_host_clock();
    detail::restart_burst();
    length = end_piece();
  }
  // The slowest ones were interrupted.
  std::ranges::sort(empty_bursts);
  constexpr std::size_t kKept = empty_bursts.size() * 9 / 10;
  for (std::size_t i = 0; i < kKept; ++i) reading_cost += static_cast<double>(empty_bursts[i]) / kKept;
  for (int probe = 0; probe < 64 && (probe < 24 || !host.is_quiet()); ++probe) probe_host();
  off_cpu_since_last_check(read_host_clock());

  if (platform().host_groups.empty()) speed_of_all_hosts = platform().relative_speed;
  detail::measuring = true;
  detail::update_duties();
  at_end_of_run(doubt_restless_host);
}

}  // namespace emu::shim
