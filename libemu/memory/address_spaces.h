// Reaches a rank's memory, whichever rank is running.
//
// A raw pointer is not enough. It may name a global variable of a rank that is switched out, and then leads
// to another rank's copy; or it may name folded memory, which must not be touched. So all access to user
// memory goes through here, as (rank, address).
#pragma once

#include <cstddef>

#include "libemu/memory/folding.h"

namespace emu {

enum class Access { Read, Write };

// Where the first `size` bytes of a range really are. `data` is null if they are folded.
struct Piece {
  std::byte* data;
  std::size_t size;
};

// Memory that every rank sees at the same address, with contents of its own.
class Overlay {
 public:
  virtual ~Overlay() = default;

  // Called for ranks that are switched out. Addresses outside the overlay resolve to themselves.
  virtual Piece resolve(int rank, std::byte* address, std::size_t size, Access access) = 0;

  int resident() const { return resident_; }

 protected:
  int resident_ = -1;
};

class AddressSpaces {
 public:
  explicit AddressSpaces(int ranks) : folding_(ranks) {}

  Folding& folding() { return folding_; }
  void set_overlay(Overlay* overlay) { overlay_ = overlay; }

  // The piece holds until the next switch of rank.
  Piece resolve(int rank, const void* address, std::size_t size, Access access) {
    auto* bytes = static_cast<std::byte*>(const_cast<void*>(address));
    if (folding_.owns(address)) {
      const Folding::Stretch stretch = folding_.classify(rank, address, size);
      return {stretch.folded ? nullptr : bytes, stretch.size};
    }
    if (overlay_ && rank != overlay_->resident()) return overlay_->resolve(rank, bytes, size, access);
    return {bytes, size};
  }

  // Copies the bytes that are private on both sides, and leaves the others alone.
  void copy(int to_rank, void* to, int from_rank, const void* from, std::size_t size);

 private:
  Overlay* overlay_ = nullptr;
  Folding folding_;
};

}  // namespace emu
