#include "preload/traffic/line_sample.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <vector>

#include "libemu/base/pages.h"
#include "preload/core/sides.h"
#include "preload/libc/threads/interruption.h"

namespace emu::shim {
namespace {

using Words = const volatile std::uint64_t*;

constexpr std::size_t kLineBytes = 64;

std::uint64_t slowest_from_cache = 0;  // in ticks of the time-stamp counter
Random neighbours;
sigjmp_buf line_is_gone;
volatile bool is_probing = false;

void flush_line(Words line) { __builtin_ia32_clflush(const_cast<const std::uint64_t*>(line)); }

std::uint64_t time_of_load(Words line) {
  // Another line of the page brings its translation. A fixed distance would teach the prefetchers.
  const std::uintptr_t distance = kPageBytes / 2 + neighbours.below(kPageBytes / 4 / kLineBytes) * kLineBytes;
  static_cast<void>(*reinterpret_cast<Words>(reinterpret_cast<std::uintptr_t>(line) ^ distance));
  __builtin_ia32_lfence();
  const std::uint64_t start = __builtin_ia32_rdtsc();
  __builtin_ia32_lfence();
  static_cast<void>(*line);
  __builtin_ia32_lfence();
  return __builtin_ia32_rdtsc() - start;
}

std::uint64_t time_after_flush(Words line) {
  flush_line(line);
  __builtin_ia32_mfence();
  return time_of_load(line);
}

std::uint64_t checksum_of(Words line) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < kLineBytes / sizeof sum; ++i) sum = sum * 31 + line[i];
  return sum;
}

// Pages that were never written are all one page of zeros, whose lines would stand for each other.
class PageMap {
 public:
  PageMap() = default;
  ~PageMap() { system_call(SYS_close, file_); }
  PageMap(const PageMap&) = delete;
  PageMap& operator=(const PageMap&) = delete;

  bool is_own_page(std::uintptr_t address) const {
    constexpr std::uint64_t kPresentAndExclusive = std::uint64_t{1} << 63 | std::uint64_t{1} << 56;
    std::uint64_t entry = 0;
    system_call(SYS_pread64, file_, reinterpret_cast<long>(&entry), sizeof entry,
                static_cast<long>(address / kPageBytes * sizeof entry));
    return (entry & kPresentAndExclusive) == kPresentAndExclusive;
  }

 private:
  long file_ = system_call(SYS_open, reinterpret_cast<long>("/proc/self/pagemap"), O_RDONLY | O_CLOEXEC);
};

}  // namespace

bool LineSample::calibrate() {
  constexpr std::size_t kLoads = 200;
  std::vector<std::uint64_t> memory((kLoads + 1) * kPageBytes / sizeof(std::uint64_t), 1);
  const std::uintptr_t first = round_up(reinterpret_cast<std::uintptr_t>(memory.data()), kPageBytes);
  std::array<std::uint64_t, kLoads> cold{}, warm{};
  for (std::size_t i = 0; i < kLoads; ++i) {
    const auto line = reinterpret_cast<Words>(first + i * kPageBytes +
                                              neighbours.below(kPageBytes / kLineBytes) * kLineBytes);
    cold[i] = time_after_flush(line);
    warm[i] = time_of_load(line);
  }
  std::ranges::sort(cold);
  std::ranges::sort(warm);
  // The last cache lies somewhere between the first and the fastest loads from memory.
  const std::uint64_t nearest = warm[kLoads / 2], farthest = cold[kLoads / 20];
  slowest_from_cache = (nearest + 2 * farthest) / 3;
  return 2 * farthest > 3 * nearest && PageMap().is_own_page(first);
}

void LineSample::recover_if_probing() {
  if (is_probing && on_simulator_thread()) siglongjmp(line_is_gone, 1);
}

bool LineSample::draw(std::span<const std::span<const AddressRange>> plain,
                      std::span<const AddressRange> folded, double cache, Random& random) {
  count_ = 0;
  double total = 0;
  const auto for_each_range = [&](auto visit) {
    for (const std::span<const AddressRange> ranges : plain)
      for (const AddressRange& range : ranges) visit(range, false);
    for (const AddressRange& range : folded) visit(range, true);
  };
  for_each_range([&](const AddressRange& range, bool) { total += static_cast<double>(range.size()); });
  if (total <= cache) return false;

  // Each pass takes one line from each of so many equal parts. Much that is allocated may never have been
  // used.
  constexpr int kMostPasses = 8;
  const double part = total / static_cast<double>(lines_.size());
  const PageMap pages;
  int passes = 0;
  while (passes < kMostPasses && count_ * (passes + 1) <= lines_.size() * passes) {
    ++passes;
    double start = 0, next = part * random.uniform();
    int parts = 0;
    for_each_range([&](const AddressRange& range, bool is_folded) {
      const double end = start + static_cast<double>(range.size());
      for (; next < end && count_ < lines_.size(); next = part * (++parts + random.uniform())) {
        const std::uintptr_t address =
            round_down(range.begin + static_cast<std::uintptr_t>(next - start), kLineBytes);
        if (is_folded || pages.is_own_page(address))
          lines_[count_++] = {reinterpret_cast<Words>(address), 0, is_folded};
      }
      start = end;
    });
  }
  bytes_each_ = part / passes;
  if (bytes_each_ * static_cast<double>(count_) <= cache) count_ = 0;
  return count_ > 0;
}

// The program may have freed or protected any of them.
template <typename Visit>
void LineSample::keep_those(Visit keeps) {
  // A fault that is blocked would end the run.
  constexpr std::uint64_t kFaults = 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1);
  const auto change_mask = [](int how, const std::uint64_t& signals, std::uint64_t* earlier) {
    system_call(SYS_rt_sigprocmask, how, reinterpret_cast<long>(&signals), reinterpret_cast<long>(earlier),
                sizeof signals);
  };
  std::uint64_t programs_mask = 0;
  change_mask(SIG_UNBLOCK, kFaults, &programs_mask);
  volatile std::size_t next = 0;
  if (sigsetjmp(line_is_gone, 1) != 0) lines_[next] = lines_[--count_];
  is_probing = true;
  while (next < count_) {
    if (keeps(lines_[next]))
      next = next + 1;
    else
      lines_[next] = lines_[--count_];
  }
  is_probing = false;
  if ((programs_mask & kFaults) != 0) change_mask(SIG_SETMASK, programs_mask, nullptr);
}

void LineSample::flush() {
  keep_those([](Line& line) {
    line.checksum = checksum_of(line.words);
    return true;
  });
  keep_those([](const Line& line) {
    flush_line(line.words);
    return true;
  });
  __builtin_ia32_mfence();
}

LineSample::Touched LineSample::take_touched() {
  Touched touched;
  keep_those([&](const Line& line) {
    const bool is_cached = time_of_load(line.words) <= slowest_from_cache;
    const bool has_changed = checksum_of(line.words) != line.checksum;
    if (!is_cached && !has_changed) return true;
    // One that is quick even now was brought in by the probe itself.
    if (!has_changed && time_after_flush(line.words) <= slowest_from_cache) return false;
    ++touched.lines;
    // Stores rarely change garbage, so it is taken to be written as often as in a triad.
    const double modified = line.is_folded ? 1.0 / 3 : has_changed ? 1 : 0;
    touched.modified += modified * bytes_each_;
    touched.only_read += (1 - modified) * bytes_each_;
    return false;
  });
  return touched;
}

}  // namespace emu::shim
