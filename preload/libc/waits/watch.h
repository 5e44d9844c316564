// The memory and the descriptors that an actor waits for outside MPI.
#pragma once

#include <poll.h>

#include <array>
#include <cstddef>
#include <vector>

namespace emu::shim {

// A piece of memory, and what it held.
struct MemoryCell {
  MemoryCell(const volatile void* address, std::size_t size);
  bool has_changed() const;

  std::byte* address;
  std::size_t size;
  std::array<std::byte, 16> contents;
};

struct Watch {
  static Watch of_word(const volatile int* word, int value);
  static Watch of_descriptor(int descriptor, short events) {
    return {.descriptors = {{descriptor, events, 0}}};
  }
  // The three sets of select().
  static Watch of_sets(int count, const std::array<const void*, 3>& sets);

  // Any cell has changed, or any descriptor is ready.
  bool is_over() const;
  bool becomes_ready_in(int real_milliseconds) const;

  std::vector<MemoryCell> cells;
  mutable std::vector<pollfd> descriptors;
  bool is_spin = false;        // so another rank may be the one to end it
  bool awaits_signal = false;  // and nothing else
};

}  // namespace emu::shim
