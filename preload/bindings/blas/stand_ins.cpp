#include "preload/bindings/blas/stand_ins.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <span>

#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "libemu/base/random.h"
#include "preload/core/messages.h"

namespace emu::shim {
namespace {

constexpr std::size_t kAddresses = std::size_t{1} << 38;

// Well beyond the cache, so that an operand which would not fit there does not come to by wrapping round.
std::size_t block_bytes() {
  static const std::size_t bytes = [] {
    // sysconf() adds up all the caches of an AMD processor, of which a core can use one.
    std::size_t kibibytes = 0;
    std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
    return std::clamp<std::size_t>(4 * (kibibytes >> 10), 64, 512) << 20;
  }();
  return bytes;
}

std::byte* mapped(void* mapping) {
  if (mapping == MAP_FAILED)
    fail(kStatusFailure, format("cannot map the memory on which kernels are sampled: {}.\nLift the limit on "
                                "addresses (`ulimit -v unlimited`), or use --kernels model.",
                                std::strerror(errno)));
  return static_cast<std::byte*>(mapping);
}

// One block, mapped again and again.
class Stage {
 public:
  std::byte* reach(std::size_t offset, std::size_t bytes) {
    if (!base_) create();
    const std::size_t block = block_bytes();
    for (; end_ < offset + bytes; end_ += block) {
      errno = ENOMEM;
      volatile std::byte* copy = mapped(
          end_ + block > kAddresses ? MAP_FAILED
                                    : mremap(base_, 0, block, MREMAP_MAYMOVE | MREMAP_FIXED, base_ + end_));
      // Reading maps several pages at each fault. Writing then marks each as dirty, which is slow only once.
      for (std::size_t at = 0; at < block; at += kPageBytes) copy[at] = static_cast<std::byte>(copy[at]);
    }
    return base_ + offset;
  }

 private:
  void create() {
    base_ = mapped(mmap(nullptr, kAddresses, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    end_ = block_bytes();
    mapped(mmap(base_, end_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE,
                -1, 0));
    madvise(base_, kAddresses, MADV_DONTDUMP);
    // Random signs and digits: near 1 as floats, and near 0.01 as doubles.
    Random random;
    for (std::uint64_t& word :
         std::span(reinterpret_cast<std::uint64_t*>(base_), end_ / sizeof(std::uint64_t)))
      word = (random.next() & 0x807fffff807fffff) | 0x3f8000003f800000;
  }

  std::byte* base_ = nullptr;
  std::size_t end_ = 0;
};

constinit Stage inputs, outputs;

}  // namespace

void* stand_in(const void* operand, std::size_t bytes, bool is_written) {
  return (is_written ? outputs : inputs)
      .reach(reinterpret_cast<std::uintptr_t>(operand) % block_bytes(), bytes);
}

}  // namespace emu::shim
