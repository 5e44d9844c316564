// The private bytes of a message whose sender has gone on before a receive was posted.
#pragma once

#include <array>
#include <memory>

#include "libemu/mpi/datatype/buffer.h"

namespace emu::mpi {

class Payload {
 public:
  // The payload must be empty.
  void store(AddressSpaces& spaces, const Buffer& from);

  // Writes the part that lies within the first `size` bytes of the message.
  void deliver(AddressSpaces& spaces, const Buffer& to, Bytes size);

  void clear() {
    used_ = 0;
    capacity_ = kInlineBytes;
    heap_.reset();
  }

 private:
  // The storage is a sequence of these, each followed by its bytes.
  struct Header {
    Bytes position;
    Bytes size;
  };

  static constexpr Bytes kInlineBytes = 48;

  std::byte* data() { return heap_ ? heap_.get() : inline_.data(); }
  void make_room(Bytes extra);

  Bytes used_ = 0;
  Bytes capacity_ = kInlineBytes;
  std::unique_ptr<std::byte[]> heap_;
  std::array<std::byte, kInlineBytes> inline_;
};

}  // namespace emu::mpi
