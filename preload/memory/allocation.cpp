// These run from the loader's first allocation on, before any constructor of ours, and on any thread.
#include "preload/memory/allocation.h"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>

#include "libemu/base/error.h"
#include "preload/memory/glibc_heap.h"
#include "preload/runtime/loaded_objects.h"
#include "preload/runtime/real.h"
#include "preload/runtime/run.h"

namespace emu::shim {
namespace {

constexpr std::size_t kNever = SIZE_MAX;

std::size_t threshold = kNever;
AllocationHook hook = nullptr;

Folding& folding() { return job().spaces.folding(); }

bool is_folded(const void* allocation) { return emulating() && folding().owns(allocation); }

// The buffers of stdio, the loader and BLAS are not the application's to lose.
bool is_runtime(const void* call_site) {
  return std::ranges::any_of(loaded_objects(), [&](const LoadedObject& object) {
    return !object.is_private && object.contains(call_site);
  });
}

// Null if the allocation is to be an ordinary one.
[[gnu::noinline]] void* try_folding(std::size_t size, std::size_t alignment, const void* call_site) {
  const EmulatorScope scope;
  try {
    if (void* allocation = hook && alignment == 0 ? hook(size, call_site) : nullptr) return allocation;
    if (size < threshold || size > PTRDIFF_MAX || is_runtime(call_site)) return nullptr;
    results_no_longer_real("memory is folded");
    return folding().allocate_shared(current_rank(), size, alignment);
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  }
}

void* fold(std::size_t size, std::size_t alignment, const void* call_site) {
  return (hook || size >= threshold) && in_application() ? try_folding(size, alignment, call_site) : nullptr;
}

void release_folded(void* allocation) {
  // The records are not locked, so another thread leaves its allocation there. It holds no memory.
  if (detail::side == detail::Side::Outside) return;
  const EmulatorScope scope;
  folding().release(current_rank(), allocation);
}

void* allocate_aligned(std::size_t alignment, std::size_t size, const void* call_site) {
  void* folded = std::has_single_bit(alignment) ? fold(size, alignment, call_site) : nullptr;
  return folded ? folded : __libc_memalign(alignment, size);
}

void* reallocate(void* old, std::size_t size, const void* call_site) {
  const bool was_folded = is_folded(old);
  void* moved = size >= threshold ? fold(size, 0, call_site) : nullptr;
  if (!moved && !was_folded) return __libc_realloc(old, size);
  if (!moved && size != 0 && !(moved = __libc_malloc(size))) return nullptr;
  if (!old) return moved;

  const EmulatorScope scope;
  const std::size_t kept = std::min(size, malloc_usable_size(old));
  job().spaces.copy(current_rank(), moved, current_rank(), old, kept);
  was_folded ? folding().release(current_rank(), old) : __libc_free(old);
  return moved;
}

}  // namespace

void fold_allocations_from(Bytes size) { threshold = size; }
void set_allocation_hook(AllocationHook new_hook) { hook = new_hook; }

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT void* malloc(std::size_t size) noexcept {
  void* folded = fold(size, 0, __builtin_return_address(0));
  return folded ? folded : __libc_malloc(size);
}

EMU_EXPORT void free(void* allocation) noexcept {
  is_folded(allocation) ? release_folded(allocation) : __libc_free(allocation);
}

EMU_EXPORT void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t total = 0;
  const bool large = !__builtin_mul_overflow(count, size, &total) && total >= threshold;
  void* folded = large ? fold(total, 0, __builtin_return_address(0)) : nullptr;
  return folded ? folded : __libc_calloc(count, size);
}

EMU_EXPORT void* realloc(void* allocation, std::size_t size) noexcept {
  return reallocate(allocation, size, __builtin_return_address(0));
}

EMU_EXPORT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return allocate_aligned(alignment, size, __builtin_return_address(0));
}

EMU_EXPORT void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocate_aligned(alignment, size, __builtin_return_address(0));
}

EMU_EXPORT int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* allocation = allocate_aligned(alignment, size, __builtin_return_address(0));
  if (!allocation) return ENOMEM;
  *result = allocation;
  return 0;
}

EMU_EXPORT std::size_t malloc_usable_size(void* allocation) noexcept {
  return is_folded(allocation) ? folding().size_of(current_rank(), allocation)
                               : EMU_REAL(malloc_usable_size)(allocation);
}
