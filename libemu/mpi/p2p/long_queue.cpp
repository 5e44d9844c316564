#include "libemu/mpi/p2p/long_queue.h"

#include <algorithm>

namespace emu::mpi {

void DiscardLongQueue::operator()(LongQueue* queue) const { delete queue; }

void LongQueue::push(void* item, Envelope envelope) {
  entries_.push_back({item, envelope});
  has_wildcards_ |= envelope.source == kAnySource || envelope.tag == kAnyTag;
  ++size_;
}

LongQueue::Place LongQueue::first_with(Envelope envelope, bool any_source, bool any_tag) {
  const auto key_of = [=](Envelope each) {
    return std::uint64_t{static_cast<std::uint32_t>(any_tag ? 0 : each.tag)} << 32 |
           static_cast<std::uint32_t>(any_source ? 0 : each.source);
  };
  Index& index = indices_[2 * any_source + any_tag];
  for (auto place = static_cast<Place>(index.next.size()); place < entries_.size(); ++place) {
    index.next.push_back(kNowhere);
    if (!entries_[place].item) continue;
    const auto [found, is_new] =
        index.chains.try_emplace(key_of(entries_[place].envelope), Chain{place, place});
    if (!is_new) found->second.last = index.next[found->second.last] = place;
  }

  const auto found = index.chains.find(key_of(envelope));
  if (found == index.chains.end()) return kNowhere;
  Place& first = found->second.first;
  while (first != kNowhere && !entries_[first].item) first = index.next[first];
  if (first != kNowhere) return first;
  index.chains.erase(found);
  return kNowhere;
}

LongQueue::Place LongQueue::first_wanted_by(Envelope wanted) {
  return first_with(wanted, wanted.source == kAnySource, wanted.tag == kAnyTag);
}

LongQueue::Place LongQueue::first_that_accepts(Envelope message) {
  const auto first_naming = [this](int source, int tag) { return first_with({source, tag}, false, false); };
  const Place exact = first_naming(message.source, message.tag);
  if (!has_wildcards_) return exact;
  return std::min({exact, first_naming(kAnySource, message.tag), first_naming(message.source, kAnyTag),
                   first_naming(kAnySource, kAnyTag)});
}

void LongQueue::remove(Place place) {
  constexpr std::size_t kMostPlacesPerItem = 8;
  entries_[place].item = nullptr;
  if (--size_ * kMostPlacesPerItem >= entries_.size()) return;
  std::erase_if(entries_, [](const Entry& entry) { return !entry.item; });
  indices_ = {};
}

}  // namespace emu::mpi
