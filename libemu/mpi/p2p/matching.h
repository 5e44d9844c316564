// Searches a mailbox's queues. Short ones are scanned; one that a scan finds long moves into a LongQueue,
// and comes back when little is left of it. Items have an envelope_of().
#pragma once

#include <type_traits>
#include <utility>

#include "libemu/mpi/p2p/long_queue.h"

namespace emu::mpi {

enum class Match { Leave, Take };

namespace detail {

inline constexpr int kLongestScan = 32;
inline constexpr std::size_t kShortAgain = 4;

template <typename T>
T* unlink(Queue<T>& queue, T* previous, T& item) {
  (previous ? previous->next : queue.head) = item.next;
  if (&item == queue.tail) queue.tail = previous;
  return &item;
}

template <typename T>
void make_short(Queue<T>& queue) {
  if (!queue.older) return;
  T* newer = std::exchange(queue.head, nullptr);
  queue.older->for_each([&](void* item) { queue.push(*static_cast<T*>(item)); });
  queue.older.reset();
  while (newer) queue.push(*std::exchange(newer, newer->next));
}

template <typename T>
[[gnu::noinline]] T* search_as_long(Queue<T>& queue, Envelope other, Match match) {
  if (!queue.older) queue.older.reset(new LongQueue);
  LongQueue& all = *queue.older;
  for (; queue.head; queue.head = queue.head->next) all.push(queue.head, envelope_of(*queue.head));
  const LongQueue::Place place =
      std::is_same_v<T, Request> ? all.first_that_accepts(other) : all.first_wanted_by(other);
  T* item = static_cast<T*>(all.at(place));
  if (item && match == Match::Take) all.remove(place);
  if (all.size() <= kShortAgain) make_short(queue);
  return item;
}

inline bool accepts(Envelope wanted, Envelope message) {
  return (wanted.source == message.source || wanted.source == kAnySource) &&
         (wanted.tag == message.tag || wanted.tag == kAnyTag);
}

}  // namespace detail

// The first receive that accepts a message with that envelope, or the first message that it accepts; or null.
template <typename T>
T* search(Queue<T>& queue, Envelope other, Match match) {
  if (queue.older) [[unlikely]]
    return detail::search_as_long(queue, other, match);
  int scanned = 0;
  for (T *previous = nullptr, *item = queue.head; item; previous = item, item = item->next) {
    const Envelope own = envelope_of(*item);
    if (std::is_same_v<T, Request> ? detail::accepts(own, other) : detail::accepts(other, own))
      return match == Match::Take ? detail::unlink(queue, previous, *item) : item;
    if (++scanned == detail::kLongestScan) [[unlikely]]
      return detail::search_as_long(queue, other, match);
  }
  return nullptr;
}

// Removes the first item that is chosen, in linear time.
template <typename T, typename Predicate>
T* take_first(Queue<T>& queue, Predicate is_chosen) {
  detail::make_short(queue);
  for (T *previous = nullptr, *item = queue.head; item; previous = item, item = item->next)
    if (is_chosen(*item)) return detail::unlink(queue, previous, *item);
  return nullptr;
}

}  // namespace emu::mpi
