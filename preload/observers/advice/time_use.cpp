// A timer on the simulator's CPU clock interrupts whatever runs. If that is a rank's own code, the handler
// stores its stack. It may have interrupted malloc(), so it allocates nothing, and names are looked up at
// the end of the run.
#include "preload/observers/advice/time_use.h"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <map>
#include <span>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/run.h"
#include "preload/image/stacks/stack_walker.h"
#include "preload/observers/advice/mpi_callers.h"
#include "preload/observers/advice/rule_names.h"

extern "C" int __libc_allocate_rtsig(int lowest);

namespace emu::shim::advice {
namespace {

constexpr long kIntervalNanoseconds = 1'000'000;  // the kernel rounds it up to its tick
constexpr std::size_t kDeepest = 61;
constexpr std::size_t kMostSamples = 16384;

struct Sample {
  Seconds weight;
  int rank;
  std::uint32_t mpi_calls;
  std::size_t depth;
  std::array<const void*, kDeepest> frames;  // innermost first
};

timer_t timer;
Sample* samples = nullptr;
std::size_t sample_count = 0;
std::size_t ticks = 0;
std::size_t ticks_per_sample = 1;
Seconds last_tick = 0;
Seconds unassigned = 0;

Seconds cpu_clock() {
  timespec time{};
  EMU_REAL(clock_gettime)(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<Seconds>(time.tv_sec) + 1e-9 * static_cast<Seconds>(time.tv_nsec);
}

// Hand-written assembly, as in BLAS, may have wrong unwinding tables. The frames found until then will do.
void note_stack(Sample& sample, const mcontext_t& interrupted) {
  walk_stack(registers_of(interrupted), current_stack(), [&](const StackFrame& frame) {
    sample.frames[sample.depth++] = frame.instruction;
    return sample.depth < kDeepest;
  });
}

// A long run keeps every other sample, and goes on at half the rate.
void thin_out() {
  sample_count /= 2;
  for (std::size_t i = 0; i < sample_count; ++i) {
    const Seconds weight = samples[2 * i].weight + samples[2 * i + 1].weight;
    samples[i] = samples[2 * i];
    samples[i].weight = weight;
  }
  ticks_per_sample *= 2;
}

void on_tick(int /*signal*/, siginfo_t* /*details*/, void* interrupted) {
  const int saved_errno = errno;
  const Seconds now = cpu_clock();
  const Seconds elapsed = now - std::exchange(last_tick, now);
  if (in_application()) {
    unassigned += elapsed;
    if (++ticks % ticks_per_sample == 0) {
      Sample& sample = samples[sample_count++];
      sample = {std::exchange(unassigned, 0), current_rank(), mpi_calls_so_far()};
      note_stack(sample, static_cast<ucontext_t*>(interrupted)->uc_mcontext);
      if (sample_count == kMostSamples) thin_out();
    }
  }
  errno = saved_errno;
}

bool is_blas(const CodeLocation& place) {
  return place.in_runtime && std::ranges::any_of(std::array{"blas", "blis", "mkl"}, [&](const char* part) {
           return place.file.find(part) != std::string::npos;
         });
}

using Stack = std::vector<const CodeLocation*>;

Stack stack_of(const Sample& sample) {
  Stack stack;
  for (const void* address : std::span(sample.frames).first(sample.depth)) stack.push_back(&locate(address));
  return stack;
}

bool is_named(const CodeLocation* place) { return !place->in_runtime && !place->symbol.empty(); }

class Attribution {
 public:
  // A function that makes no MPI call, yet is seen on both sides of one, must have been called again.
  void note_calls(const Sample& sample, const Stack& stack) {
    for (const CodeLocation* place : stack) {
      if (!is_named(place)) continue;
      Entry& entry = entry_for(*place);
      const std::uint32_t first = entry.first_seen.emplace(sample.rank, sample.mpi_calls).first->second;
      if (entry.use.prospect == Prospect::SeenOnce && first != sample.mpi_calls)
        entry.use.prospect = Prospect::Repeated;
    }
  }

  // Only once all calls are noted, since a patch hides code that calls_mpi() reads.
  void try_patches() {
    for (auto& [name, entry] : entries_) {
      if (entry.use.prospect == Prospect::CallsMpi) continue;
      entry.use.name_in_rule = name_for_sample(*entry.use.place);
      if (entry.use.name_in_rule.empty()) entry.use.prospect = Prospect::Unpatchable;
    }
  }

  FunctionUse& owner_of(const Stack& stack) {
    if (const auto blas = std::ranges::find_if(stack, [](auto* place) { return is_blas(*place); });
        blas != stack.end())
      return whole_file(**blas, Prospect::Blas);

    FunctionUse* best = nullptr;
    for (const CodeLocation* place : stack) {
      if (!is_named(place)) continue;
      FunctionUse& use = entry_for(*place).use;
      if (use.prospect == Prospect::CallsMpi) break;
      if (use.prospect != Prospect::Unpatchable && (!best || use.prospect <= best->prospect)) best = &use;
    }
    if (best) return *best;
    const auto own = std::ranges::find_if(stack, [](auto* place) { return !place->in_runtime; });
    const CodeLocation& running = own == stack.end() ? *stack.front() : **own;
    return is_named(&running) ? entry_for(running).use : whole_file(running, Prospect::Unnamed);
  }

  std::vector<FunctionUse> functions() const {
    std::vector<FunctionUse> uses;
    for (const auto& [name, entry] : entries_)
      if (entry.use.time > 0) uses.push_back(entry.use);
    std::ranges::stable_sort(uses, std::greater{}, &FunctionUse::time);
    return uses;
  }

 private:
  struct Entry {
    FunctionUse use;
    std::map<int, std::uint32_t> first_seen;  // for each rank, after how many MPI calls
  };

  Entry& entry_for(const CodeLocation& place) {
    Entry& entry = entries_[{place.file, place.symbol}];
    if (entry.use.place) return entry;
    entry.use = {&place, calls_mpi(place) ? Prospect::CallsMpi : Prospect::SeenOnce};
    return entry;
  }

  FunctionUse& whole_file(const CodeLocation& place, Prospect prospect) {
    return entries_.try_emplace({place.file, ""}, Entry{{&place, prospect}}).first->second.use;
  }

  std::map<std::pair<std::string, std::string>, Entry> entries_;  // by file and symbol
};

}  // namespace

void watch_time() {
  samples = new Sample[kMostSamples];
  // What these look up or set up on first use cannot be done in the handler.
  walk_stack(registers_here(), {}, [](const StackFrame&) { return true; });
  last_tick = cpu_clock();

  // A signal of our own leaves SIGPROF to the program.
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = __libc_allocate_rtsig(0);
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  struct sigaction action {};
  action.sa_sigaction = on_tick;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  EMU_REAL(sigfillset)(&action.sa_mask);
  const itimerspec period{{0, kIntervalNanoseconds}, {0, kIntervalNanoseconds}};
  if (EMU_REAL(sigaction)(event.sigev_signo, &action, nullptr) != 0 ||
      timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
      EMU_REAL(timer_settime)(timer, 0, &period, nullptr) != 0)
    throw ResourceError(
        format("--advise cannot start its timer: {}.\nCheck `ulimit -i`.", std::strerror(errno)));
}

TimeUse time_use() {
  timer_delete(timer);
  const std::span taken(samples, sample_count);
  Attribution attribution;
  for (const Sample& sample : taken) attribution.note_calls(sample, stack_of(sample));
  attribution.try_patches();
  TimeUse use{.samples = sample_count};
  for (const Sample& sample : taken) {
    if (sample.depth > 0) attribution.owner_of(stack_of(sample)).time += sample.weight;
    use.total += sample.weight;
  }
  use.functions = attribution.functions();
  return use;
}

}  // namespace emu::shim::advice
