#include "libemu/memory/address_spaces.h"

#include <cstring>

namespace emu {

void AddressSpaces::copy(int to_rank, void* to, int from_rank, const void* from, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const Piece source =
        resolve(from_rank, static_cast<const std::byte*>(from) + done, size - done, Access::Read);
    if (!source.data) {
      done += source.size;
      continue;
    }
    const Piece target = resolve(to_rank, static_cast<std::byte*>(to) + done, source.size, Access::Write);
    if (target.data) std::memmove(target.data, source.data, target.size);
    done += target.size;
  }
}

}  // namespace emu
