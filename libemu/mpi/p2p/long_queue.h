// Finds the first match among many waiting messages or receives, in constant time on average.
//
// Items stay in a list in their order of coming, and leave holes. An index from envelopes to chains of places
// is built only when a search needs it; there is one for each way in which wildcards can blur an envelope.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "libemu/mpi/mailbox.h"

namespace emu::mpi {

class LongQueue {
 public:
  using Place = std::uint32_t;
  static constexpr Place kNowhere = UINT32_MAX;

  std::size_t size() const { return size_; }
  void push(void* item, Envelope envelope);

  // For a queue of messages, and a receive or a probe that may have wildcards.
  Place first_wanted_by(Envelope wanted);

  // For a queue of receives, which may have wildcards.
  Place first_that_accepts(Envelope message);

  void* at(Place place) const { return place == kNowhere ? nullptr : entries_[place].item; }

  // Renders all places void.
  void remove(Place place);

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const Entry& entry : entries_)
      if (entry.item) visit(entry.item);
  }

 private:
  struct Entry {
    void* item;
    Envelope envelope;
  };

  struct Chain {
    Place first, last;
  };

  struct Index {
    std::unordered_map<std::uint64_t, Chain> chains;
    std::vector<Place> next;  // as long as the part of the list that has been indexed
  };

  Place first_with(Envelope envelope, bool any_source, bool any_tag);

  std::vector<Entry> entries_;
  std::size_t size_ = 0;
  bool has_wildcards_ = false;
  std::array<Index, 4> indices_;
};

}  // namespace emu::mpi
