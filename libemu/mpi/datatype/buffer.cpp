#include "libemu/mpi/datatype/buffer.h"

#include <cstring>

namespace emu::mpi {

void copy(AddressSpaces& spaces, const Buffer& to, const Buffer& from, Bytes size, Bytes to_start,
          Bytes from_start) {
  if (to.hollow || from.hollow) return;
  if (to.type->dense && from.type->dense) {
    spaces.copy(to.rank, displace(to.base, to.type->true_lower + to_start), from.rank,
                displace(from.base, from.type->true_lower + from_start), size);
    return;
  }
  Cursor reader(from, from_start);
  Cursor writer(to, to_start);
  while (size > 0) {
    const Piece source = reader.peek(spaces, size, Access::Read);
    auto length = static_cast<Bytes>(source.size);
    if (source.data) {
      const Piece target = writer.peek(spaces, length, Access::Write);
      length = static_cast<Bytes>(target.size);
      if (target.data) std::memmove(target.data, source.data, target.size);
    }
    reader.advance(length);
    writer.advance(length);
    size -= length;
  }
}

Scratch::Scratch(const Buffer& like, Count count) : buffer_(like) {
  buffer_.count = count;
  if (buffer_.hollow || count == 0) return;
  // A user's operation may assign whole structs, padding included, and expects them aligned as in an array.
  constexpr Bytes kAlignment = alignof(std::max_align_t);
  const Bytes lowest = buffer_.lowest() & -kAlignment;
  storage_ = std::make_unique_for_overwrite<std::byte[]>(buffer_.highest() - lowest + kAlignment);
  buffer_.base = displace(storage_.get(), -lowest);
}

}  // namespace emu::mpi
