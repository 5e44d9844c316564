// Now and then a timer starts a watch: a sample of the running rank's lines is looked at every 50 us of its
// computation, for about a millisecond. A watch goes on across calls and switches. What each look finds goes
// to the class of the burst in which it fell, and watches get rare once the classes are known.
#include "preload/traffic/traffic_watch.h"

#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <unordered_map>

#include "libemu/compute/traffic_curve.h"
#include "libemu/memory/backing.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/image/privatization/privatization.h"
#include "preload/libc/threads/interruption.h"
#include "preload/traffic/line_sample.h"

extern "C" int __libc_allocate_rtsig(int lowest);

namespace emu::shim {
namespace {

constexpr auto kLook = static_cast<Nanoseconds>(TrafficCurve::kStep);
constexpr Nanoseconds kWatchLength = TrafficCurve::kSteps * kLook;
constexpr Nanoseconds kIdleTick = 2'000'000;
constexpr Nanoseconds kBetweenRoutineWatches = 100'000'000;

struct Watch {
  int rank = -1;  // none while it is free
  LineSample sample;
  Nanoseconds age = 0;
  Nanoseconds since_look = 0;  // in bursts that have ended
  Nanoseconds active_at = 0;
  double seen = 0;
  double weight = 1;
  int restarts = 0;
  bool needs_flush = false;
};

struct KnownSite {
  std::uint32_t site = 0;
  const TrafficCurve* curve = nullptr;
};

class Watcher {
 public:
  bool start();
  void on_tick(mcontext_t& context);
  void begin_burst();
  void end_burst(Nanoseconds now);
  double end_piece(Nanoseconds now, Nanoseconds length);
  double traffic_in(const TimedBurst& burst);
  void leave_rank() {
    if (running_) std::exchange(running_, nullptr)->needs_flush = true;
  }
  void enter_rank(int rank) {
    if (in_use_ == 0) return;
    const auto own = std::ranges::find(watches_, rank, &Watch::rank);
    running_ = own == watches_.end() ? nullptr : &*own;
  }

 private:
  void tick_in(Nanoseconds delay);
  void time_ticks();
  bool is_due() const;
  void begin_watch(const mcontext_t& context, Nanoseconds now);
  void look(Nanoseconds length);
  void end_watch();
  double traffic_of_class(std::uint64_t key, const TimedBurst& burst);

  int timer_ = -1;
  bool ticks_soon_ = false;
  bool ticks_late_ = false;  // since the last one broke off a system call
  bool is_timing_ticks_ = false;
  Nanoseconds tick_cost_ = 0;  // what the program loses outside the handler
  std::atomic<Nanoseconds> in_handler_ = 0;
  Random random_;

  std::array<Watch, 32> watches_;
  Watch* running_ = nullptr;
  int in_use_ = 0;
  Nanoseconds resumed_at_ = 0;  // the program's code, after a tick or a call
  Nanoseconds unwatched_ = 0;   // of the program's time, since the last watch
  Nanoseconds allowance_ = 200'000'000;
  int watches_in_burst_ = 0;

  TrafficCurve of_burst_;
  std::unordered_map<std::uint64_t, TrafficCurve> curves_;
  std::array<KnownSite, 1024> last_from_{};
};

Watcher* watcher = nullptr;

void Watcher::tick_in(Nanoseconds delay) {
  ticks_soon_ = delay <= kLook;
  ticks_late_ = delay >= kBetweenRoutineWatches;
  const itimerspec setting{{}, {delay / 1'000'000'000, delay % 1'000'000'000}};
  system_call(SYS_timer_settime, timer_, 0, reinterpret_cast<long>(&setting));
}

bool Watcher::start() {
  struct sigaction action {};
  action.sa_sigaction = [](int, siginfo_t*, void* interrupted) {
    watcher->on_tick(static_cast<ucontext_t*>(interrupted)->uc_mcontext);
  };
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  EMU_REAL(sigfillset)(&action.sa_mask);
  sigdelset(&action.sa_mask, SIGSEGV);
  sigdelset(&action.sa_mask, SIGBUS);
  sigevent event{.sigev_signo = __libc_allocate_rtsig(0), .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = static_cast<pid_t>(system_call(SYS_gettid));
  if (!LineSample::calibrate() || EMU_REAL(sigaction)(event.sigev_signo, &action, nullptr) != 0 ||
      system_call(SYS_timer_create, CLOCK_MONOTONIC, reinterpret_cast<long>(&event),
                  reinterpret_cast<long>(&timer_)) != 0)
    return false;
  time_ticks();
  return true;
}

// A tick shows as a gap between two readings of the clock.
void Watcher::time_ticks() {
  std::array<Nanoseconds, 31> costs{};
  is_timing_ticks_ = true;
  tick_in(kLook);
  const Nanoseconds deadline = read_host_clock() + kBetweenRoutineWatches;
  for (Nanoseconds& cost : costs) {
    in_handler_ = 0;
    Nanoseconds before = read_host_clock(), earlier = before;
    while (in_handler_ == 0 && before < deadline) earlier = std::exchange(before, read_host_clock());
    cost = read_host_clock() - earlier - in_handler_;
  }
  is_timing_ticks_ = false;
  std::ranges::sort(costs);
  tick_cost_ = std::clamp<Nanoseconds>(costs[costs.size() / 2], 0, kLook / 2);
}

void Watcher::on_tick(mcontext_t& context) {
  const Nanoseconds now = read_host_clock();
  const bool broke_off_call = context.gregs[REG_RAX] == -EINTR;
  hide_interruption(context);
  if (is_timing_ticks_) {
    tick_in(kLook);
    in_handler_ = std::max<Nanoseconds>(read_host_clock() - now, 1);
    return;
  }
  // Uneven, so as not to fall in step with the program.
  const Nanoseconds idle = broke_off_call
                               ? kBetweenRoutineWatches
                               : kIdleTick / 2 + static_cast<Nanoseconds>(random_.below(kIdleTick));
  if (!in_application() || !detail::measuring) return tick_in(idle);

  const Nanoseconds cpu_at_entry = cpu_time_of_thread();
  const Nanoseconds length = std::max<Nanoseconds>(now - resumed_at_ - tick_cost_, 0);
  if (running_) {
    look(length);
  } else {
    unwatched_ += length;
    if (is_due()) begin_watch(context, now);
  }
  if (running_) running_->sample.flush();
  tick_in(running_ && !broke_off_call ? kLook : idle);
  leave_out_of_burst(cpu_time_of_thread() - cpu_at_entry + tick_cost_);
  resumed_at_ = read_host_clock();
}

bool Watcher::is_due() const {
  const std::uint32_t site = current_actor().call_site;
  const KnownSite& last = last_from_[site % last_from_.size()];
  const bool is_known = last.site == site && last.curve && last.curve->is_known();
  if (is_known || allowance_ + unwatched_ / 8 < 0) return unwatched_ >= kBetweenRoutineWatches;
  // A long burst is covered ever more thinly.
  return unwatched_ >= std::min<Nanoseconds>(watches_in_burst_ * kIdleTick / 16, kBetweenRoutineWatches);
}

void Watcher::begin_watch(const mcontext_t& context, Nanoseconds now) {
  // That of a rank that has ended, or waits for long, is not worth keeping.
  constexpr Nanoseconds kLongestPause = 2'000'000'000;
  const auto free = std::ranges::find_if(
      watches_, [&](const Watch& watch) { return watch.rank < 0 || now - watch.active_at > kLongestPause; });
  if (free == watches_.end()) return;

  const auto range_of = [](std::span<const std::byte> memory) {
    const auto begin = reinterpret_cast<std::uintptr_t>(memory.data());
    return AddressRange{begin, begin + memory.size()};
  };
  std::array<AddressRange, 64> fixed{};
  fixed[0] = range_of(current_stack());
  if (const auto top = static_cast<std::uintptr_t>(context.gregs[REG_RSP]);
      top - fixed[0].begin < fixed[0].size())
    fixed[0].begin = top;
  std::size_t count = 1;
  for (const std::span<std::byte> variables : variables_of_rank())
    if (variables.size() >= (64 << 10) && count < fixed.size()) fixed[count++] = range_of(variables);
  std::array<AddressRange, 2> folded{};
  std::ranges::transform(address_spaces().folding().backing().distinct_memory(), folded.begin(), range_of);

  const Nanoseconds represented = std::exchange(unwatched_, 0);
  allowance_ = std::min(allowance_ + represented / 8, 2 * kBetweenRoutineWatches);
  const std::array<std::span<const AddressRange>, 2> plain{std::span(fixed).first(count), owned_memory()};
  in_use_ -= std::exchange(free->rank, -1) >= 0;
  const bool is_worth_it = free->sample.draw(plain, folded, job().nodes.cache_of(current_rank()), random_);
  ++watches_in_burst_;
  if (!is_worth_it) {
    allowance_ -= read_host_clock() - now;
    return;
  }
  allowance_ -= 2 * kWatchLength;
  *free = {.rank = current_rank(),
           .sample = free->sample,
           .active_at = now,
           .weight = static_cast<double>(represented + kWatchLength)};
  running_ = &*free;
  ++in_use_;
}

void Watcher::look(Nanoseconds length) {
  Watch& watch = *running_;
  length += std::exchange(watch.since_look, 0);
  // The host has run something else, and lines may have left its caches.
  if (length > 4 * kLook) return end_watch();
  const LineSample::Touched touched = watch.sample.take_touched();
  of_burst_.add({static_cast<double>(watch.age), static_cast<double>(length), watch.seen,
                 traffic_of(touched.only_read, touched.modified), touched.lines},
                watch.weight);
  watch.seen += touched.only_read + touched.modified;
  if ((watch.age += length) >= kWatchLength) end_watch();
}

void Watcher::end_watch() {
  std::exchange(running_, nullptr)->rank = -1;
  --in_use_;
}

void Watcher::begin_burst() {
  constexpr int kMostRestarts = 100;
  if (running_ && running_->needs_flush && ++running_->restarts > kMostRestarts) end_watch();
  if (running_) {
    if (std::exchange(running_->needs_flush, false)) {
      running_->sample.flush();
      running_->since_look = 0;
      ticks_soon_ = false;
    }
    if (!ticks_soon_) tick_in(std::max(kLook - running_->since_look, kLook / 2));
    running_->active_at = read_host_clock();
  } else if (ticks_late_) {
    tick_in(kIdleTick);
  }
  resumed_at_ = read_host_clock();
}

void Watcher::end_burst(Nanoseconds now) {
  const Nanoseconds length = now - resumed_at_;
  if (!running_) {
    unwatched_ += length;
  } else if (length < kLook / 8 && running_->since_look < kLook) {
    running_->since_look += length;
  } else {
    // The emulator is about to touch the rank's memory, or to run others.
    running_->needs_flush = true;
    look(length);
  }
}

// Its class is not known yet, and other ranks will run before it is. So pieces have a class by their start.
double Watcher::end_piece(Nanoseconds now, Nanoseconds length) {
  end_burst(now);
  const std::uint32_t site = current_actor().call_site;
  const auto nanoseconds = static_cast<double>(length);
  return traffic_of_class(std::uint64_t{1} << 63 | site, {nullptr, site, nanoseconds, nanoseconds});
}

double Watcher::traffic_in(const TimedBurst& burst) {
  watches_in_burst_ = 0;
  if (of_burst_.is_empty() && curves_.empty()) return 0;
  // Between the same two calls, a program may work on problems of very different sizes.
  const auto magnitude = std::bit_width(static_cast<std::uint64_t>(std::max(burst.work, 0.0)) / kLook) / 3;
  return traffic_of_class(reinterpret_cast<std::uintptr_t>(burst.kind) + magnitude, burst);
}

double Watcher::traffic_of_class(std::uint64_t key, const TimedBurst& burst) {
  if (!of_burst_.is_empty()) {
    curves_[key].absorb(of_burst_, burst.work / std::max(burst.on_host, 1.0));
    of_burst_ = {};
  }
  const auto found = curves_.find(key);
  const TrafficCurve* curve = found == curves_.end() ? nullptr : &found->second;
  last_from_[burst.start % last_from_.size()] = {burst.start, curve};
  return curve ? curve->rate_beyond(job().nodes.cache_of(current_rank())) * std::max(burst.work, 0.0) : 0;
}

void begin_burst() {
  static bool is_ready = false;
  if (!std::exchange(is_ready, true)) {
    add_switch_hook({[](int) { watcher->leave_rank(); }, [](int rank) { watcher->enter_rank(rank); }});
    variables_of_rank();  // its first call allocates
    if (!watcher->start())
      doubt(
          "this machine does not show which memory the program touches, so its code is not slowed by the "
          "platform's memory. Run it where /proc/self/pagemap can be read, on a real x86 processor.");
  }
  watcher->begin_burst();
}

}  // namespace

void start_watching_traffic() {
  watcher = new Watcher;
  keeps_owned_memory = true;
  static constexpr TrafficHooks kHooks{
      begin_burst, [](Nanoseconds now) { watcher->end_burst(now); },
      [](Nanoseconds now, Nanoseconds length) { return watcher->end_piece(now, length); },
      [](const TimedBurst& burst) { return watcher->traffic_in(burst); }};
  measure_traffic_with(kHooks);
}

}  // namespace emu::shim
