#include "preload/libc/resources/entropy.h"

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <mutex>

#include "libemu/base/random.h"
#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/core/spin_lock.h"
#include "preload/image/privatization/imports.h"

namespace emu::shim {
namespace {

struct EntropyPool {
  Random random{settings().seed, kFirstEntropyStream + current_rank()};
  SpinLock lock;
};

PerRank<EntropyPool> entropy_pools;

std::uint32_t draw_word() {
  std::uint32_t word = 0;
  draw_entropy(&word, sizeof word);
  return word;
}

}  // namespace

void seed_random_devices() {
  // std::random_device::_M_getval(), which would ask the processor.
  replace_import("_ZNSt13random_device9_M_getvalEv", reinterpret_cast<void*>(draw_word));
}

bool entropy_is_seeded() { return in_rank() && settings().compute == ComputeMode::Ignore; }

void draw_entropy(void* data, std::size_t size) {
  EntropyPool& pool = *entropy_pools;
  const std::lock_guard lock(pool.lock);
  for (std::size_t done = 0; done < size; done += sizeof(std::uint64_t)) {
    const std::uint64_t word = pool.random.next();
    std::memcpy(static_cast<std::byte*>(data) + done, &word, std::min(sizeof word, size - done));
  }
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT ssize_t seeded_getrandom(void* data, std::size_t size, unsigned flags) asm("getrandom");
ssize_t seeded_getrandom(void* data, std::size_t size, unsigned flags) {
  if (!entropy_is_seeded())
    return EMU_REAL_SYMBOL(decltype(seeded_getrandom), "getrandom")(data, size, flags);
  draw_entropy(data, size);
  return static_cast<ssize_t>(size);
}

EMU_EXPORT int seeded_getentropy(void* data, std::size_t size) asm("getentropy");
int seeded_getentropy(void* data, std::size_t size) {
  constexpr std::size_t kLargest = 256;
  if (!entropy_is_seeded() || size > kLargest)
    return EMU_REAL_SYMBOL(decltype(seeded_getentropy), "getentropy")(data, size);
  draw_entropy(data, size);
  return 0;
}

EMU_EXPORT std::uint32_t seeded_arc4random() asm("arc4random");
std::uint32_t seeded_arc4random() {
  return entropy_is_seeded() ? draw_word() : EMU_REAL_SYMBOL(decltype(seeded_arc4random), "arc4random")();
}

EMU_EXPORT void seeded_arc4random_buf(void* data, std::size_t size) asm("arc4random_buf");
void seeded_arc4random_buf(void* data, std::size_t size) {
  (entropy_is_seeded() ? draw_entropy : EMU_REAL_SYMBOL(decltype(draw_entropy), "arc4random_buf"))(data,
                                                                                                   size);
}

EMU_EXPORT std::uint32_t seeded_arc4random_uniform(std::uint32_t bound) asm("arc4random_uniform");
std::uint32_t seeded_arc4random_uniform(std::uint32_t bound) {
  if (!entropy_is_seeded())
    return EMU_REAL_SYMBOL(decltype(seeded_arc4random_uniform), "arc4random_uniform")(bound);
  return std::uint64_t{draw_word()} * bound >> 32;
}
