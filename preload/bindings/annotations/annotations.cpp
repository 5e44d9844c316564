// emurun's side of include/emu.h: a table of functions, which an annotated program finds with dlsym().
// Programs built long ago hold its layout, so it may only grow at its end.
#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "include/emu.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/platform.h"
#include "preload/bindings/annotations/sampled_blocks.h"
#include "preload/bindings/blas/modelled_kernel.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/core/regions.h"

namespace emu::shim {
namespace {

// No process has so many addresses, so malloc() would refuse too.
constexpr std::size_t kImpossibleSize = std::size_t{1} << 56;
// A dimension of a kernel's shape must fit in 63 bits.
constexpr double kLargestDimension = 1e18;
// These keep the clock finite, with room to spare.
constexpr double kMostFlops = 1e30;
constexpr Seconds kLongestInjection = 1e15;

PerRank<std::set<const void*>> live_allocations;

[[noreturn]] void refuse(const char* function, const std::string& mistake) {
  abort_run(kStatusFailure, format("rank {} calls {} {}", current_rank(), function, mistake));
}

template <typename Body>
auto serve(const char* function, Body body) {
  if (!in_application() || on_adopted_thread())
    fail(kStatusFailure, format("rank {} calls {} from a thread other than its main one.\n"
                                "Annotate on the main thread, around the parallel region.",
                                current_rank(), function));
  const EmulatorScope scope;
  try {
    return body();
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  }
}

// A wrapper or a forked child has the shim too, but is no rank.
int serves(int version) {
  if (!in_rank()) return 0;
  if (version > EMU_VERSION)
    fail(kStatusBadInput, format("the program was built with version {} of emu.h, and this emurun knows "
                                 "version {}.\nUse a later emurun, or rebuild with this one's header.",
                                 version, EMU_VERSION));
  return 1;
}

std::vector<ByteRange> private_windows(std::size_t size, std::span<const std::size_t> shared) {
  std::vector<ByteRange> windows;
  std::size_t previous_end = 0;
  const auto add_window_up_to = [&](std::size_t end) {
    if (previous_end < end) windows.push_back({previous_end, end});
  };
  for (std::size_t i = 0; i < shared.size(); i += 2) {
    const ByteRange range{shared[i], shared[i + 1]};
    const auto refuse_range = [&](const std::string& fault) {
      refuse("emu_partial_shared_malloc",
             format("with a shared range that, from {} to {}, {}.\n"
                    "Give each range's first byte and the one after its last, in ascending order.",
                    range.begin, range.end, fault));
    };
    if (range.end < range.begin) refuse_range("ends before it begins");
    if (range.end > size) refuse_range(format("ends beyond the {} bytes of the allocation", size));
    if (range.begin < previous_end)
      refuse_range(format("begins before the previous one ends, at {}", previous_end));
    add_window_up_to(range.begin);
    previous_end = range.end;
  }
  add_window_up_to(size);
  return windows;
}

void mention_lack_of_mappings() {
  static bool mentioned = false;
  if (std::exchange(mentioned, true)) return;
  notice(
      "too few mappings are left for more partially shared buffers: their shared ranges now take memory "
      "where the program touches them. Sample or skip the code that does.");
}

void* allocate(std::size_t size, const std::size_t* shared, std::size_t ranges) {
  return serve("emu_shared_malloc or emu_partial_shared_malloc", [&]() -> void* {
    if (!shared && ranges != 0)
      refuse("emu_partial_shared_malloc",
             format("with a null pointer for {} ranges.\nGive two offsets for each.", ranges));
    const std::vector<ByteRange> windows = private_windows(size, {shared, 2 * ranges});
    if (size >= kImpossibleSize) {
      errno = ENOMEM;
      return nullptr;
    }
    std::size_t private_bytes = 0;
    for (const ByteRange& window : windows) private_bytes += window.end - window.begin;
    if (private_bytes < size) results_no_longer_real("the program shares memory between ranks");

    Folding& folding = address_spaces().folding();
    void* allocation = windows.empty() ? folding.allocate_shared(current_rank(), size)
                                       : folding.allocate_partial(current_rank(), size, windows);
    if (!folding.fold_pages(current_rank(), allocation)) mention_lack_of_mappings();
    live_allocations->insert(allocation);
    return allocation;
  });
}

void release(void* allocation) {
  if (!allocation) return;
  serve("emu_shared_free", [&] {
    if (live_allocations->erase(allocation) == 0)
      refuse("emu_shared_free",
             "with a pointer that is not a live allocation of emu_shared_malloc or "
             "emu_partial_shared_malloc.\nFree each once, and give any other to free().");
    address_spaces().folding().release(current_rank(), allocation);
  });
}

int begin_sample(const char* name, int is_global, int runs, double work) {
  return serve(is_global ? "emu_sample_global" : "emu_sample_local",
               [&] { return begin_sampled_block(name, is_global != 0, runs, work); });
}

void end_sample() { serve("emu_sample_end", end_sampled_block); }

void inject(const char* function, double amount, double most, void (*charge_amount)(double)) {
  serve(function, [&] {
    if (!(amount >= 0 && amount <= most))
      refuse(function, format("with {}.\nGive a number from 0 to {}.", amount, most));
    results_no_longer_real("the program injects time in place of computing");
    charge_amount(amount);
  });
}

// A kernel of m times n flops. As a dgemm grows, it exceeds the bounds of every rule, and its cost tends to
// per_mnk for two flops.
KernelModel model_of_flops() {
  KernelModel flops;
  if (const KernelModel* dgemm = platform().kernels.find("dgemm"))
    for (const KernelRule& rule : dgemm->rules) {
      const auto shadows = [&](const KernelRule& earlier) {
        return earlier.applies_everywhere() || (earlier.hosts == rule.hosts && earlier.socket == rule.socket);
      };
      if (std::ranges::none_of(flops.rules, shadows))
        flops.rules.push_back({.per_mn = rule.per_mnk / 2, .hosts = rule.hosts, .socket = rule.socket});
    }
  const auto lacks_rate = [](const KernelRule& rule) { return rule.per_mn <= 0; };
  if (flops.rules.empty() || std::ranges::any_of(flops.rules, lacks_rate))
    fail(kStatusBadInput,
         format("the program calls emu_inject_flops, but the platform {} gives no per_mnk for a large dgemm, "
                "so no flop rate.\nAdd one, as in --set kernels.dgemm.0.per_mnk=20ps for 100 Gflop/s, or "
                "use emu_inject_seconds.",
                platform().name));
  return flops;
}

ModelledKernel* flop_kernel = nullptr;

void charge_flops(double flops) {
  has_asked_for_scaled_time = true;
  if (!flop_kernel) {
    flop_kernel = new ModelledKernel("flops");
    flop_kernel->use(*new KernelModel(model_of_flops()));
  }
  const double parts = std::max(1.0, std::ceil(flops / kLargestDimension));
  flop_kernel->charge({.m = std::llround(flops / parts), .n = std::llround(parts)});
}

void inject_seconds(double seconds) {
  inject("emu_inject_seconds", seconds, kLongestInjection, [](double alone) { charge({alone}); });
}
void inject_flops(double flops) { inject("emu_inject_flops", flops, kMostFlops, charge_flops); }

void mark_region(const char* function, const char* name, bool (*cross)(std::string_view), const char* side) {
  serve(function, [&] {
    if (!name || !*name) refuse(function, "without a name.\nGive each region a name of its own.");
    if (!cross(name))
      refuse(function, format("for '{}' while it is {} that region.\nEnd each region once before it begins "
                              "again, under the same name, and time a recursion from outside.",
                              name, side));
  });
}

void begin_region(const char* name) { mark_region("emu_region_begin", name, enter_region, "inside"); }
void end_region(const char* name) { mark_region("emu_region_end", name, leave_region, "outside"); }

}  // namespace

EMU_EXPORT const emu_detail_calls emu_interface = {serves,       allocate,     release,
                                                   begin_sample, end_sample,   inject_seconds,
                                                   inject_flops, begin_region, end_region};

}  // namespace emu::shim
