#include "libemu/mpi/datatype/payload.h"

#include <cstring>

namespace emu::mpi {

void Payload::make_room(Bytes extra) {
  if (used_ + extra <= capacity_) return;
  capacity_ = std::max(used_ + extra, 2 * capacity_);
  auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity_);
  std::memcpy(larger.get(), data(), used_);
  heap_ = std::move(larger);
}

void Payload::store(AddressSpaces& spaces, const Buffer& from) {
  constexpr auto kHeaderBytes = static_cast<Bytes>(sizeof(Header));
  Header header{-1, 0};
  Bytes header_at = 0;
  for_each_private_piece(spaces, from, 0, from.size(), Access::Read,
                         [&](Bytes position, std::byte* piece, Bytes size) {
                           const bool adjoins = header.position + header.size == position;
                           make_room(size + (adjoins ? 0 : kHeaderBytes));
                           if (!adjoins) {
                             header = {position, 0};
                             header_at = used_;
                             used_ += kHeaderBytes;
                           }
                           header.size += size;
                           std::memcpy(data() + header_at, &header, sizeof header);
                           std::memcpy(data() + used_, piece, size);
                           used_ += size;
                         });
}

void Payload::deliver(AddressSpaces& spaces, const Buffer& to, Bytes size) {
  for (Bytes offset = 0; offset < used_;) {
    Header header;
    std::memcpy(&header, data() + offset, sizeof header);
    offset += sizeof header;
    if (header.position >= size) return;
    Buffer stored = raw_buffer(data() + offset, header.size);
    stored.rank = to.rank;
    copy(spaces, to, stored, std::min(header.size, size - header.position), header.position);
    offset += header.size;
  }
}

}  // namespace emu::mpi
