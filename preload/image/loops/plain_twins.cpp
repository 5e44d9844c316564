#include "preload/image/loops/plain_twins.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <utility>

#include "preload/core/sides.h"

extern "C" {
[[gnu::visibility("hidden")]] extern const std::byte __start_emu_plain_twins[];
[[gnu::visibility("hidden")]] extern const std::byte __stop_emu_plain_twins[];
}

#define EMU_PLAIN_TWIN [[gnu::section("emu_plain_twins")]]

namespace emu::shim {
namespace {

// Keeps the compiler from making vectors, or calls of libc, of the loops.
using PlainByte = volatile unsigned char;

EMU_PLAIN_TWIN int plain_strncmp(const PlainByte* left, const PlainByte* right, std::size_t most) {
  for (std::size_t i = 0; i < most; ++i)
    if (left[i] != right[i] || left[i] == 0) return left[i] - right[i];
  return 0;
}

EMU_PLAIN_TWIN int plain_strcmp(const PlainByte* left, const PlainByte* right) {
  return plain_strncmp(left, right, SIZE_MAX);
}

EMU_PLAIN_TWIN int plain_memcmp(const PlainByte* left, const PlainByte* right, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i)
    if (left[i] != right[i]) return left[i] - right[i];
  return 0;
}

EMU_PLAIN_TWIN std::size_t plain_strlen(const PlainByte* text) {
  std::size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}

EMU_PLAIN_TWIN PlainByte* plain_memmove(PlainByte* to, const PlainByte* from, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t place = to < from ? i : size - 1 - i;
    to[place] = from[place];
  }
  return to;
}

EMU_PLAIN_TWIN PlainByte* plain_memset(PlainByte* to, int value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) to[i] = value;
  return to;
}

std::pair<MachineWord, MachineWord> twins(const char* name, auto* twin) {
  const EmulatorScope scope;
  return {reinterpret_cast<MachineWord>(dlsym(RTLD_NEXT, name)), reinterpret_cast<MachineWord>(twin)};
}

}  // namespace

MachineWord plain_twin_of(MachineWord address) {
  static const std::array known{twins("strcmp", plain_strcmp),  twins("strncmp", plain_strncmp),
                                twins("memcmp", plain_memcmp),  twins("strlen", plain_strlen),
                                twins("memcpy", plain_memmove), twins("memmove", plain_memmove),
                                twins("memset", plain_memset)};
  for (const auto& [original, twin] : known)
    if (address == original) return twin;
  return address;
}

bool is_in_plain_twin(MachineWord address) {
  return address >= reinterpret_cast<MachineWord>(__start_emu_plain_twins) &&
         address < reinterpret_cast<MachineWord>(__stop_emu_plain_twins);
}

}  // namespace emu::shim
