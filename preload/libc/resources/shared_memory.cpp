#include "preload/libc/resources/shared_memory.h"

#include <mutex>

#include "preload/core/spin_lock.h"
#include "preload/libc/resources/address_set.h"

namespace emu::shim {
namespace {

SpinLock shared_memory_lock;
auto& shared_addresses = *new AddressSet;

}  // namespace

bool detail::lies_in_shared_memory(const volatile void* address) {
  const std::lock_guard lock(shared_memory_lock);
  return shared_addresses.contains(address);
}

void note_shared_memory(const void* begin, std::size_t size) {
  const std::lock_guard lock(shared_memory_lock);
  shared_addresses.add(begin, size);
  detail::has_shared_memory = true;
}

void forget_shared_memory(const void* begin, std::size_t size) {
  if (!detail::has_shared_memory) return;
  const std::lock_guard lock(shared_memory_lock);
  shared_addresses.remove(begin, size);
}

}  // namespace emu::shim
