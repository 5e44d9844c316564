// Finds constants in the translation of the program's ABI.
#pragma once

#include <array>

#include "preload/bindings/mpi/constants.h"
#include "preload/bindings/translated/translation.h"

namespace emu::shim::translated {

// A handle that is not predefined is a neutral one with this bit, which no address has.
inline constexpr std::intptr_t kMadeHandle = std::intptr_t{1} << 62;

// What anything else becomes. It is of no kind, so every call refuses it.
inline constexpr Handle kBadHandle = -1;

// The predefined handles of all kinds, each in the first free slot from its own.
struct HandleIndex {
  static constexpr int kBits = 10;
  static std::size_t slot_of(std::intptr_t native) {
    return static_cast<std::uint64_t>(native) * 0x9e3779b97f4a7c15 >> (64 - kBits);
  }

  struct Slot {
    std::intptr_t native = 0;
    Handle neutral = kBadHandle;
  };
  std::array<Slot, 1 << kBits> slots;
};

[[gnu::visibility("hidden")]] inline constinit HandleIndex handle_index{};
[[gnu::visibility("hidden")]] inline constinit Translation translation{};

void use_translation(const Translation& constants);

Handle search_for_handle(std::intptr_t native);

inline Handle neutral_handle(std::intptr_t native) {
  if (native >> 32 == kMadeHandle >> 32) return static_cast<Handle>(native);
  const HandleIndex::Slot& slot = handle_index.slots[HandleIndex::slot_of(native)];
  return slot.native == native ? slot.neutral : search_for_handle(native);
}

inline std::intptr_t made_handle(Handle neutral) { return kMadeHandle | static_cast<std::uint32_t>(neutral); }

std::intptr_t native_handle(Constants predefined, Handle neutral);

// A value that is no constant on one side becomes none on the other: itself, if it can.
std::intptr_t neutral_value(Constants constants, std::intptr_t native);
std::intptr_t native_value(Constants constants, std::intptr_t neutral);

int neutral_bits(Constants constants, int native);
int native_bits(Constants constants, int neutral);

int integer_of_handle(Constants predefined, Handle neutral);
Handle handle_of_integer(Constants predefined, int integer);

}  // namespace emu::shim::translated
