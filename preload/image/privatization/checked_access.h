// Shows a checker each range of a rank's memory that the emulator is about to read or write.
#pragma once

#include "libemu/memory/address_spaces.h"

namespace emu::shim {

using AccessCheck = void (*)(int rank, std::byte* address, std::size_t size, Access access);

// No rank is ever resident in it, so it is asked about every range. A run without one pays nothing.
class CheckedOverlay final : public Overlay {
 public:
  CheckedOverlay(Overlay& inner, AccessCheck check) : inner_(inner), check_(check) {}

  Piece resolve(int rank, std::byte* address, std::size_t size, Access access) override {
    const Piece piece =
        rank == inner_.resident() ? Piece{address, size} : inner_.resolve(rank, address, size, access);
    check_(rank, address, piece.size, access);
    return piece;
  }

 private:
  Overlay& inner_;
  AccessCheck check_;
};

// Set it before privatize().
inline AccessCheck access_check = nullptr;

}  // namespace emu::shim
