// mmap() and munmap(), through which a program takes memory of its own, or shares some with other ranks.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "preload/core/interposing.h"
#include "preload/core/owned_memory.h"
#include "preload/core/per_rank.h"
#include "preload/libc/memory/shortage.h"
#include "preload/libc/resources/address_set.h"
#include "preload/libc/resources/memory_figures.h"
#include "preload/libc/resources/shared_memory.h"
#include "preload/libc/waits/meetings.h"

namespace emu::shim {
namespace {

PerRank<AddressSet> private_mappings;

void forget_mapping(void* begin, std::size_t size) {
  forget_shared_memory(begin, size);
  if (AddressSet* own = in_application() ? private_mappings.find(current_rank()) : nullptr)
    count_memory(current_rank(), -static_cast<Bytes>(own->remove(begin, size)));
}

void note_mapping(void* begin, std::size_t size, int protection, int flags) {
  const bool is_writable = (protection & PROT_WRITE) != 0;
  if ((flags & MAP_FIXED) != 0) forget_mapping(begin, size);
  if ((flags & MAP_SHARED) != 0 && (flags & MAP_ANONYMOUS) == 0) {
    note_shared_memory(begin, size);
    if (is_writable) expect_meetings();
  }
  if (!is_writable || !in_application()) return;
  // Allocators of the program's own take their memory from here.
  if (keeps_owned_memory) note_owned(begin, size);
  if ((flags & MAP_ANONYMOUS) == 0 || (flags & MAP_NORESERVE) != 0) return;
  private_mappings->add(begin, size);
  count_memory(current_rank(), static_cast<Bytes>(size));
}

}  // namespace
}  // namespace emu::shim

// With 64-bit offsets, which the build asks for, the header renames mmap() to mmap64(). Programs use both.
EMU_EXPORT void* mmap64(void* address, std::size_t size, int protection, int flags, int file,
                        off_t offset) noexcept {
  using namespace emu::shim;
  void* mapping = reinterpret_cast<void*>(syscall(SYS_mmap, address, size, protection, flags, file,
                                                  offset));  // NOLINT(performance-no-int-to-ptr)
  if (mapping == MAP_FAILED && errno == ENOMEM) {
    stop_if_out_of_mappings(size);
    errno = ENOMEM;
  }
  if (mapping != MAP_FAILED && in_rank() && !EMU_CALLED_BY_SHIM)
    note_mapping(mapping, size, protection, flags);
  return mapping;
}
EMU_EXPORT decltype(mmap64) plain_mmap asm("mmap") __attribute__((alias("mmap64")));

EMU_EXPORT int munmap(void* address, std::size_t size) noexcept {
  using namespace emu::shim;
  const auto result = static_cast<int>(syscall(SYS_munmap, address, size));
  if (result == 0 && in_rank() && !EMU_CALLED_BY_SHIM) forget_mapping(address, size);
  return result;
}
