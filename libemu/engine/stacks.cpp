#include "libemu/engine/stacks.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/linux.h"
#include "libemu/base/pages.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace emu {
namespace {

// Wider than a page, so that a function with a sizeable frame cannot step over it.
constexpr std::size_t kGuardBytes = 16 * kPageBytes;
// A protected guard splits the mapping twice, and the default limit is 65,530 mappings for everything.
constexpr std::size_t kMostProtectedGuards = 16384;
// No cache holds more stacks than this, and staggering them would push many onto a second page.
constexpr std::size_t kMostStaggered = 65536;

}  // namespace

Stacks::Stacks(std::size_t count, std::size_t bytes_each) : count_(count), bytes_each_(bytes_each) {
  // An odd number of pages spreads the stacks over the sets of the TLB; one more leaves room to stagger them.
  stride_ = (((bytes_each + kGuardBytes + kPageBytes - 1) / kPageBytes + 1) | 1) * kPageBytes;
  void* mapping = mmap(nullptr, count * stride_, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED)
    throw ResourceError(
        format("cannot reserve {} stacks of {} bytes: {}.\nLower --stack-size, or lift `ulimit -v`.", count,
               bytes_each, std::strerror(errno)));
  base_ = static_cast<std::byte*>(mapping);
  madvise(base_, count * stride_, MADV_NOHUGEPAGE);
  install_guards();
}

Stacks::~Stacks() {
#ifdef __SANITIZE_ADDRESS__
  // The marks of unfinished fibers would outlive the mapping.
  ASAN_UNPOISON_MEMORY_REGION(base_, count_ * stride_);
#endif
  munmap(base_, count_ * stride_);
}

std::span<std::byte> Stacks::operator[](std::size_t index) const {
  // Fibers stop at the same depth. Unstaggered, their frames would compete for the same few cache sets.
  const std::size_t stagger = count_ > kMostStaggered ? 0 : index % 16 * 128;
  return {guard(index) + kGuardBytes, stride_ - kGuardBytes - stagger};
}

// One call for a thousand stacks costs less than as many page faults. Kernels before 6.13 refuse it.
void Stacks::take_top_pages() const {
  const auto self = static_cast<int>(syscall(SYS_pidfd_open, syscall(SYS_getpid), 0));
  std::array<iovec, IOV_MAX> pages{};
  for (std::size_t first = 0; first < count_; first += pages.size()) {
    const std::size_t count = std::min(pages.size(), count_ - first);
    for (std::size_t i = 0; i < count; ++i) pages[i] = {guard(first + i + 1) - kPageBytes, kPageBytes};
    if (syscall(SYS_process_madvise, self, pages.data(), count, MADV_POPULATE_WRITE, 0) < 0) break;
  }
  close(self);
}

std::optional<std::size_t> Stacks::overflowed_at(const void* address) const {
  const auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(address) - base_);
  if (offset >= count_ * stride_ || offset % stride_ >= kGuardBytes) return std::nullopt;
  return offset / stride_;
}

void Stacks::install_guards() {
  for (std::size_t index = 0; index < count_; ++index) {
    if (madvise(guard(index), kGuardBytes, MADV_GUARD_INSTALL) == 0) continue;
    if (mprotect(guard(index), kGuardBytes, PROT_NONE) != 0)
      throw ResourceError(
          format("cannot guard stack {}: {}.\nRaise vm.max_map_count.", index, std::strerror(errno)));
    if (count_ > kMostProtectedGuards) {
      roving_guard_ = true;
      guarded_ = index;
      return;
    }
  }
}

void Stacks::move_guard(std::size_t index) {
  if (index >= count_) return;  // that fiber has a stack from elsewhere
  mprotect(guard(guarded_), kGuardBytes, PROT_READ | PROT_WRITE);
  EMU_ASSERT(mprotect(guard(index), kGuardBytes, PROT_NONE) == 0);
  guarded_ = index;
}

}  // namespace emu
