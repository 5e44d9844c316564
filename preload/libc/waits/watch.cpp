#include "preload/libc/waits/watch.h"

#include <sys/select.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>

#include "preload/core/system_call.h"

namespace emu::shim {

MemoryCell::MemoryCell(const volatile void* address, std::size_t size)
    : address(static_cast<std::byte*>(const_cast<void*>(address))), size(size) {
  std::memcpy(contents.data(), this->address, size);
}

bool MemoryCell::has_changed() const { return std::memcmp(contents.data(), address, size) != 0; }

Watch Watch::of_word(const volatile int* word, int value) {
  Watch watch;
  std::memcpy(watch.cells.emplace_back(word, sizeof value).contents.data(), &value, sizeof value);
  return watch;
}

Watch Watch::of_sets(int count, const std::array<const void*, 3>& sets) {
  constexpr std::array<short, 3> kEvents = {POLLIN, POLLOUT, POLLPRI};
  Watch watch;
  for (std::size_t kind = 0; kind < sets.size(); ++kind) {
    const auto* words = static_cast<const unsigned long*>(sets[kind]);
    for (int descriptor = 0; words && descriptor < count; ++descriptor)
      if ((words[descriptor / NFDBITS] >> (descriptor % NFDBITS) & 1) != 0)
        watch.descriptors.push_back({descriptor, kEvents[kind], 0});
  }
  return watch;
}

bool Watch::is_over() const {
  return std::ranges::any_of(cells, &MemoryCell::has_changed) || becomes_ready_in(0);
}

bool Watch::becomes_ready_in(int real_milliseconds) const {
  if (descriptors.empty() && real_milliseconds == 0) return false;
  // The kernel counts this down, so a signal loses nothing.
  timespec left{real_milliseconds / 1000, real_milliseconds % 1000 * 1'000'000L};
  long ready = -EINTR;
  while (ready == -EINTR)
    ready = system_call(SYS_ppoll, as_word(descriptors.data()), std::ssize(descriptors), as_word(&left));
  return ready != 0;
}

}  // namespace emu::shim
