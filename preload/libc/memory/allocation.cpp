// These run from the loader's first allocation on, before any constructor of ours, and on any thread.
#include "preload/libc/memory/allocation.h"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include "launcher/settings.h"
#include "libemu/base/error.h"
#include "libemu/base/pages.h"
#include "libemu/memory/backing.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/core/owned_memory.h"
#include "preload/core/run.h"
#include "preload/core/warming.h"
#include "preload/image/loaded_objects.h"
#include "preload/libc/memory/census.h"
#include "preload/libc/memory/glibc_heap.h"
#include "preload/libc/memory/sanitizer_heap.h"
#include "preload/libc/memory/shortage.h"
#include "preload/libc/memory/start_up_heap.h"
#include "preload/libc/resources/memory_figures.h"

namespace emu::shim {
namespace {

constexpr std::size_t kNever = SIZE_MAX;
constexpr std::size_t kLargestSmall = 1024;         // glibc keeps those at hand, by their sizes
constexpr std::size_t kLargestFromHeap = 32 << 20;  // where glibc's own rising threshold for mmap() ends

struct Request {
  std::size_t size;
  const void* caller;  // null when MPI allocates for the program
  std::size_t alignment = 0;
  bool zeroed = false;
};

AllocationHook hook = nullptr;
AllocationPolicy policy = nullptr;
AllocationObserver observer{};
// The sizes from which each applies, and the least of the three.
std::size_t fold_from = kNever;
std::size_t policy_from = kNever;
std::size_t observer_from = kNever;
std::size_t attention_from = kNever;

Folding& folding() { return address_spaces().folding(); }

bool is_folded(const void* allocation) { return emulating() && folding().owns(allocation); }

// What emu.h folds is still ours.
bool is_for_sanitizer(const void* block) { return has_address_sanitizer() && !is_folded(block); }

// Unlike an EmulatorScope, this cannot switch ranks, so it is safe where libc allocates with a lock held.
class Bookkeeping {
 public:
  Bookkeeping() = default;
  ~Bookkeeping() {
    detail::side = outer_;
    errno = error_;
  }
  Bookkeeping(const Bookkeeping&) = delete;
  Bookkeeping& operator=(const Bookkeeping&) = delete;

 private:
  detail::Side outer_ = std::exchange(detail::side, detail::Side::Emulator);
  int error_ = errno;
};

// Brackets a search of the heap, which is charged no more than it would take in a process of one rank.
class HeapSearch {
 public:
  explicit HeapSearch(bool is_one)
      : began_(detail::measuring && is_one && in_application() ? read_host_clock() : 0) {}
  ~HeapSearch() {
    if (began_ != 0) limit_time_in_heap(began_, kLongest);
  }
  HeapSearch(const HeapSearch&) = delete;
  HeapSearch& operator=(const HeapSearch&) = delete;

 private:
  static constexpr Nanoseconds kLongest = 150;
  Nanoseconds began_;
};

template <typename Call>
[[gnu::always_inline]] inline void* in_heap(Call call) {
  detail::inside_heap = true;
  void* block = call();
  detail::inside_heap = false;
  return block;
}

[[gnu::always_inline]] inline void* from_heap(const Request& request) {
  return in_heap([&] {
    if (request.zeroed) return __libc_calloc(request.size, 1);
    return request.alignment != 0 ? __libc_memalign(request.alignment, request.size)
                                  : __libc_malloc(request.size);
  });
}

[[gnu::noinline]] void record(const void* block, std::size_t size) {
  const Bookkeeping scope;
  if (detail::stop_is_due) stop_for_lack_of_memory();
  block ? census::add(block, size) : explain_refusal(size);
}

[[gnu::always_inline]] inline void* counted(void* block, std::size_t size) {
  if (census::wants(size) || (!block && size != 0)) [[unlikely]]
    record(block, size);
  if (block && detail::measuring) note_allocation(block, size);
  if (block && keeps_owned_memory) note_owned(block, size);
  return block;
}

void* fold(const Request& request, std::span<const ByteRange> private_ranges) {
  results_no_longer_real("memory is folded");
  count_memory(current_rank(), static_cast<Bytes>(request.size));
  if (private_ranges.empty())
    return folding().allocate_shared(current_rank(), request.size, request.alignment);
  void* block = folding().allocate_partial(current_rank(), request.size, private_ranges, request.alignment);
  static bool warned = false;
  if (!folding().fold_pages(current_rank(), block) && !std::exchange(warned, true))
    notice("mappings are too few for more partially folded buffers: further ones take memory where written.");
  if (request.zeroed)
    for (const ByteRange& range : private_ranges)
      std::memset(static_cast<std::byte*>(block) + range.begin, 0, range.end - range.begin);
  return block;
}

// Folds the allocation or takes it from `heap`, and tells the observer.
template <typename Heap>
void* allocate_with_attention(const Request& request, Heap heap) {
  const EmulatorScope scope;
  try {
    const Allocation allocation{request.size, current_call_site()};
    if (request.caller && allocation.site.for_runtime) return counted(heap(), request.size);
    std::optional<Treatment> treatment;
    if (request.size >= policy_from) treatment = policy(allocation);
    if (!treatment) treatment = {.fold = request.size >= fold_from};
    void* block = treatment->fold ? fold(request, treatment->private_ranges) : counted(heap(), request.size);
    if (block && request.size >= observer_from) observer.allocated(allocation, block, treatment->fold);
    return block;
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  } catch (const InputError& error) {
    fail(kStatusBadInput, error.what());
  }
}

// The buffers of stdio, the loader and BLAS are not the application's to lose.
bool is_in_shared_object(const void* caller) {
  const LoadedObject* object = object_at(caller);
  return object && !object->is_private;
}

[[gnu::always_inline]] inline bool needs_attention(const Request& request) {
  return request.size >= attention_from && request.size <= PTRDIFF_MAX &&
         !is_in_shared_object(request.caller);
}

[[gnu::noinline]] void* allocate_in_start_up(const Request& request) {
  static_assert(detail::kSmallestStartUpBlock >= census::kInterval, "or its release would go unnoticed");
  void* block = from_heap({request.size, request.caller, std::max(request.alignment, kPageBytes)});
  if (!counted(block, request.size)) return nullptr;
  const Bookkeeping scope;
  note_start_up_block(block, request.size, request.zeroed);
  return block;
}

[[gnu::always_inline]] inline void* allocate_for_rank(const Request& request) {
  if (needs_attention(request)) [[unlikely]]
    return allocate_with_attention(request, [request] { return from_heap(request); });
  if (may_be_start_up_block(request.size)) [[unlikely]]
    return allocate_in_start_up(request);
  // Clearing a block that is not small, or mapping one, is real work.
  const HeapSearch search(request.size < (request.zeroed ? kLargestSmall : kLargestFromHeap));
  return counted(from_heap(request), request.size);
}

[[gnu::always_inline]] inline void* allocate(const Request& request) {
  return in_application() ? allocate_for_rank(request) : from_heap(request);
}

[[gnu::noinline]] void* ask_hook(std::size_t size, const void* caller) {
  const EmulatorScope scope;
  try {
    return hook(size, caller);
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  }
}

[[gnu::noinline]] void forget(const void* block) {
  if (!block || !may_touch_records()) return;
  const Bookkeeping scope;
  census::remove(block);
  forget_start_up_block(block);
  if (observer.released) observer.released(block);
}

// Another thread leaves its folded allocation in our records. It holds no memory.
[[gnu::noinline]] void release_folded(void* block) {
  if (!may_touch_records()) return;
  const EmulatorScope scope;
  try {
    count_memory(current_rank(), -static_cast<Bytes>(folding().size_of(current_rank(), block)));
    folding().release(current_rank(), block);
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  }
}

[[gnu::always_inline]] inline void release(void* block) {
  const bool folded = is_folded(block);
  const std::size_t size = block && !folded && detail::measuring ? size_in_heap(block) : 0;
  const HeapSearch search(size > kLargestSmall && size < kLargestFromHeap);
  if (census::may_have(block) || observer.released) [[unlikely]]
    forget(block);
  if (folded) return release_folded(block);
  if (size != 0 && may_touch_records()) note_release(block, size);
  in_heap([&] {
    __libc_free(block);
    return nullptr;
  });
}

void* move_to(void* moved, void* old, std::size_t size) {
  if (!moved) return nullptr;
  address_spaces().copy(current_rank(), moved, current_rank(), old, std::min(size, malloc_usable_size(old)));
  release(old);
  return moved;
}

void* reallocate(void* old, const Request& request) {
  if (!old) return allocate(request);
  if (request.size == 0) {
    release(old);
    return nullptr;
  }
  if (is_folded(old))
    return move_to(has_address_sanitizer() ? sanitizer_heap.malloc(request.size) : allocate(request), old,
                   request.size);

  const auto resize = [&] {
    if (detail::measuring && may_touch_records()) note_release(old, size_in_heap(old));
    void* resized = in_heap([&] { return __libc_realloc(old, request.size); });
    if (resized && (census::may_have(old) || observer.released)) forget(old);
    return resized;
  };
  if (!in_application()) return resize();
  if (!needs_attention(request)) return counted(resize(), request.size);
  void* block = allocate_with_attention(request, resize);
  return is_folded(block) ? move_to(block, old, request.size) : block;
}

// glibc rounds a bad alignment up to a power of two, or refuses it.
void* allocate_aligned(std::size_t alignment, std::size_t size, const void* caller) {
  if (has_address_sanitizer()) return sanitizer_heap.memalign(alignment, size);
  if (alignment > PTRDIFF_MAX) return __libc_memalign(alignment, size);
  return allocate({size, caller, std::bit_ceil(alignment)});
}

// A size that overflows stays one that nothing can satisfy.
std::size_t product(std::size_t count, std::size_t size) {
  std::size_t total = 0;
  return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

// Otherwise a rank would pay for faulting in what another has just given back to the kernel.
void keep_freed_pages() {
  mallopt(M_MMAP_THRESHOLD, kLargestFromHeap);
  mallopt(M_TRIM_THRESHOLD, -1);  // never: hundreds of ranks free more at once than an int can say
}

void apply_from(std::size_t& from, std::size_t size) {
  from = size;
  attention_from = std::min(attention_from, size);
}

}  // namespace

void set_allocation_hook(AllocationHook new_hook) { hook = new_hook; }

void set_allocation_policy(AllocationPolicy new_policy, std::size_t smallest) {
  policy = new_policy;
  apply_from(policy_from, smallest);
}

void set_allocation_observer(AllocationObserver new_observer, std::size_t smallest) {
  observer = new_observer;
  apply_from(observer_from, smallest);
}

bool profile_treats_allocations() { return hook || policy; }

void prepare_memory(const Settings& settings) {
  if (const std::optional<Bytes> threshold = settings.fold_above) apply_from(fold_from, *threshold);
  if (settings.huge_pages == HugePages::On) folding().backing().require_huge_pages();
  if (settings.huge_pages == HugePages::Auto) folding().backing().prefer_huge_pages();
  if (settings.compute == ComputeMode::Measure) keep_freed_pages();
  if (settings.compute == ComputeMode::Measure && platform().node.limits_memory())
    folding().backing().unfold_start();
  start_watching_memory();
}

void* allocate_for_program(std::size_t size, std::size_t alignment) {
  if (has_address_sanitizer())
    return sanitizer_heap.memalign(std::max(alignment, alignof(std::max_align_t)), size);
  return allocate_for_rank({size, nullptr, alignment});
}

void* allocate_zeros_for_program(std::size_t size) {
  return has_address_sanitizer() ? sanitizer_heap.calloc(size, 1)
                                 : allocate_for_rank({size, nullptr, 0, true});
}

}  // namespace emu::shim

using namespace emu::shim;

// The sanitizer's functions are reached by a jump, so that its reports name the program's line.
EMU_EXPORT void* malloc(std::size_t size) noexcept {
  if (has_address_sanitizer()) return sanitizer_heap.malloc(size);
  const void* caller = __builtin_return_address(0);
  if (void* block = hook && in_application() ? ask_hook(size, caller) : nullptr) return block;
  return allocate({size, caller});
}

EMU_EXPORT void free(void* block) noexcept {
  if (is_for_sanitizer(block)) return sanitizer_heap.free(block);
  release(block);
}

EMU_EXPORT void* calloc(std::size_t count, std::size_t size) noexcept {
  if (has_address_sanitizer()) return sanitizer_heap.calloc(count, size);
  return allocate({product(count, size), __builtin_return_address(0), 0, true});
}

EMU_EXPORT void* realloc(void* block, std::size_t size) noexcept {
  if (is_for_sanitizer(block)) return sanitizer_heap.realloc(block, size);
  return reallocate(block, {size, __builtin_return_address(0)});
}

EMU_EXPORT void* reallocarray(void* block, std::size_t count, std::size_t size) noexcept {
  if (is_for_sanitizer(block)) return sanitizer_heap.realloc(block, product(count, size));
  return reallocate(block, {product(count, size), __builtin_return_address(0)});
}

EMU_EXPORT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return allocate_aligned(alignment, size, __builtin_return_address(0));
}

EMU_EXPORT void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocate_aligned(alignment, size, __builtin_return_address(0));
}

EMU_EXPORT int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* block = allocate_aligned(alignment, size, __builtin_return_address(0));
  if (!block) return ENOMEM;
  *result = block;
  return 0;
}

EMU_EXPORT void* valloc(std::size_t size) noexcept {
  return allocate_aligned(emu::kPageBytes, size, __builtin_return_address(0));
}

EMU_EXPORT void* pvalloc(std::size_t size) noexcept {
  return allocate_aligned(emu::kPageBytes, std::max(size, emu::round_up(size, emu::kPageBytes)),
                          __builtin_return_address(0));
}

EMU_EXPORT std::size_t malloc_usable_size(void* block) noexcept {
  return is_folded(block) ? folding().size_of(current_rank(), block) : EMU_REAL(malloc_usable_size)(block);
}
