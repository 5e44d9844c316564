// Typed memory of one rank, and copies between such that touch only what is private on both sides.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "libemu/memory/address_spaces.h"
#include "libemu/mpi/datatype/datatype.h"

namespace emu::mpi {

// Displacements may be absolute addresses from a null base, which pointer arithmetic does not allow.
inline std::byte* displace(const void* base, Bytes displacement) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + displacement);
}

struct Buffer {
  std::byte* base = nullptr;
  Count count = 0;
  Datatype* type = nullptr;
  int rank = 0;
  bool hollow = false;  // it has a size but no contents: nothing is ever read from it or written to it

  Bytes size() const { return count * type->size; }

  // The lowest and highest displacements that hold data.
  Bytes lowest() const { return type->true_lower + std::min<Bytes>((count - 1) * type->extent(), 0); }
  Bytes highest() const { return type->true_upper + std::max<Bytes>((count - 1) * type->extent(), 0); }

  Buffer slice(Count first, Count length) const {
    return {displace(base, first * type->extent()), length, type, rank, hollow};
  }
};

// Comes out hollow if it lies wholly in folded memory.
inline Buffer make_buffer(AddressSpaces& spaces, int rank, const void* base, Count count, Datatype& type) {
  Buffer buffer{displace(base, 0), count, &type, rank, count == 0 || type.size == 0};
  if (buffer.hollow) return buffer;
  const std::byte* first = displace(base, buffer.lowest());
  if (spaces.folding().owns(first)) {
    const auto span = static_cast<std::size_t>(buffer.highest() - buffer.lowest());
    const Folding::Stretch stretch = spaces.folding().classify(rank, first, span);
    buffer.hollow = stretch.folded && stretch.size == span;
  }
  return buffer;
}

// For messages that are sent for their timing alone.
inline Buffer hollow_buffer(Bytes size, const void* address = nullptr) {
  return {displace(address, 0), size, &byte_type(), 0, true};
}

// For the emulator's own memory.
inline Buffer raw_buffer(const void* data, Bytes size) { return {displace(data, 0), size, &byte_type()}; }

// Walks through the blocks of a buffer in message order.
class Cursor {
 public:
  explicit Cursor(const Buffer& buffer, Bytes position = 0) : buffer_(buffer), position_(position) {}

  // Where the next bytes really are: at most `limit` of them, which must not go past the buffer's end.
  Piece peek(AddressSpaces& spaces, Bytes limit, Access access) {
    if (at_.length == 0) at_ = buffer_.type->locate(position_);
    return spaces.resolve(buffer_.rank, displace(buffer_.base, at_.displacement), std::min(limit, at_.length),
                          access);
  }

  void advance(Bytes distance) {
    position_ += distance;
    if (distance < at_.length) {
      at_.displacement += distance;
      at_.length -= distance;
    } else if (distance == at_.length && at_.following > 0) {
      at_.displacement += distance + at_.gap;
      at_.length = at_.block;
      --at_.following;
    } else {
      at_.length = at_.following = 0;
    }
  }

 private:
  Buffer buffer_;
  Bytes position_;
  Datatype::Location at_{0, 0};
};

// Calls visit(position, data, size) for each private piece among `size` message bytes, from `start` on.
template <typename Visit>
void for_each_private_piece(AddressSpaces& spaces, const Buffer& buffer, Bytes start, Bytes size,
                            Access access, Visit visit) {
  if (buffer.hollow) return;
  Cursor cursor(buffer, start);
  for (Bytes done = 0; done < size;) {
    const Piece piece = cursor.peek(spaces, size - done, access);
    const auto length = static_cast<Bytes>(piece.size);
    if (piece.data) visit(start + done, piece.data, length);
    cursor.advance(length);
    done += length;
  }
}

// Copies `size` message bytes, starting at the given positions in the two messages.
void copy(AddressSpaces& spaces, const Buffer& to, const Buffer& from, Bytes size, Bytes to_start = 0,
          Bytes from_start = 0);

// A temporary with the layout of another buffer. That of a hollow buffer is hollow and takes no memory.
class Scratch {
 public:
  Scratch(const Buffer& like, Count count);
  explicit Scratch(const Buffer& like) : Scratch(like, like.count) {}

  const Buffer& buffer() const { return buffer_; }
  operator const Buffer&() const { return buffer_; }

 private:
  Buffer buffer_;
  std::unique_ptr<std::byte[]> storage_;
};

}  // namespace emu::mpi
