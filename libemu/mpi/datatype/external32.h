// MPI's portable representation: big-endian, without padding, and with a fixed size for each basic type.
#pragma once

#include "libemu/mpi/datatype/buffer.h"

namespace emu::mpi {

// Of one element.
Bytes external_size(const Datatype& type);

// The plain pointer is to count * external_size(type) bytes of the emulator's own. Folded data packs as
// zeros.
void pack_external(AddressSpaces& spaces, const Buffer& from, std::byte* to);
void unpack_external(AddressSpaces& spaces, const std::byte* from, const Buffer& to);

}  // namespace emu::mpi
