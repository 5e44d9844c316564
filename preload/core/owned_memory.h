// Roughly which addresses each rank has been given. The record only grows, and may cover other ranks' blocks
// too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace emu::shim {

struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  std::size_t size() const { return end - begin; }
};

inline bool keeps_owned_memory = false;

// Of the running rank, on the simulator's thread.
void note_owned(const void* block, std::size_t size);

// Ascending and disjoint. A signal handler may ask, and gets nothing if it has interrupted note_owned().
std::span<const AddressRange> owned_memory();

}  // namespace emu::shim
