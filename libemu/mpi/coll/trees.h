// Trees of ranks, and the two ways of using one: data flows down it or is reduced up it, in segments. A rank
// passes on one segment while it receives the next.
#pragma once

#include <bit>
#include <vector>

#include "libemu/mpi/coll/bundle.h"

namespace emu::mpi {

// The running rank's relatives. A place is a distance from the root.
struct Tree {
  Tree(const Collective& call, int root) : place(call.before(root)), root_(root), size_(call.size) {}

  void set_parent(int at) { parent = (at + root_) % size_; }
  void add_child(std::int64_t at) {
    if (at < size_) children.push_back((static_cast<int>(at) + root_) % size_);
  }

  int place;
  int parent = kNobody;
  std::vector<int> children;

 private:
  int root_;
  int size_;
};

// Levels hold consecutive places. The odd ones are under the root's first child, the even under its second.
inline Tree binary_tree(const Collective& call, int root) {
  Tree tree(call, root);
  const auto width = static_cast<int>(std::bit_floor(tree.place + 1U));  // of its level
  if (tree.place != 0) tree.set_parent(tree.place - (tree.place + 1 < width + width / 2 ? width / 2 : width));
  tree.add_child(tree.place + width);
  tree.add_child(tree.place + 2 * width);
  return tree;
}

// Chains of consecutive places hang from the root. The longer ones come first.
inline Tree chains(const Collective& call, int root, int number) {
  Tree tree(call, root);
  const int length = (call.size - 1) / number;
  const int longer = (call.size - 1) % number;
  const auto starts_chain = [&](int place) {
    const int past_longer = place - 1 - longer * (length + 1);
    return past_longer < 0 ? (place - 1) % (length + 1) == 0 : length == 0 || past_longer % length == 0;
  };
  if (tree.place == 0) {
    for (int head = 1, i = 0; head < call.size; head += length + (i++ < longer ? 1 : 0)) tree.add_child(head);
    return tree;
  }
  tree.set_parent(starts_chain(tree.place) ? 0 : tree.place - 1);
  if (!starts_chain(tree.place + 1)) tree.add_child(tree.place + 1);
  return tree;
}

// A buffer cut into whole elements, at most `segment` bytes at a time if one fits.
struct Segments {
  Segments(const Buffer& whole, Bytes segment)
      : whole(whole),
        each(segment == 0 || whole.size() <= segment ? whole.count
                                                     : std::max<Count>(segment / whole.type->size, 1)),
        number(each == 0 ? 0 : (whole.count + each - 1) / each) {}

  Buffer operator[](Count i) const { return of(whole, i); }

  // The same elements of a buffer like it.
  Buffer of(const Buffer& other, Count i) const {
    return other.slice(i * each, std::min(each, whole.count - i * each));
  }

  Buffer whole;
  Count each;
  Count number;
};

// All the children are served at once. `data` must have the same elements on every rank, if it is cut.
inline void pass_down(Collective& call, const Tree& tree, const Buffer& data, Bytes segment) {
  const Segments segments(data, segment);
  Batch batch(call);
  for (Count i = 0; i <= segments.number; ++i) {
    if (i < segments.number && tree.parent != kNobody) batch.receive(segments[i], tree.parent);
    if (i > 0)
      for (const int child : tree.children) batch.send(segments[i - 1], child);
    batch.finish();
  }
}

inline void bcast_down(Collective& call, const Tree& tree, const Buffer& data, Bytes segment) {
  if (segment == 0) return pass_down(call, tree, data, 0);
  const BroadcastBytes bytes(call, data, tree.parent == kNobody);
  pass_down(call, tree, bytes.buffer(), segment);
  bytes.deliver();
}

// Each child's data goes to the left of what the rank has so far. `result` matters at the top alone.
inline void reduce_up(Collective& call, const Tree& tree, const Buffer& contribution, const Buffer& result,
                      const Op& op, Bytes segment) {
  const bool is_top = tree.parent == kNobody;
  const bool is_leaf = tree.children.empty();
  const Scratch space(contribution, is_top || is_leaf ? 0 : contribution.count);
  const Buffer& partial = is_top ? result : is_leaf ? contribution : space.buffer();
  if (partial.base != contribution.base) call.copy(partial, contribution);

  const Segments segments(contribution, segment);
  const Inboxes inboxes(contribution, segments.each, static_cast<int>(tree.children.size()));
  Batch batch(call);
  for (Count i = 0; i <= segments.number; ++i) {
    const int senders = i < segments.number ? static_cast<int>(tree.children.size()) : 0;
    for (int j = 0; j < senders; ++j) batch.receive(inboxes[j].slice(0, segments[i].count), tree.children[j]);
    if (i > 0 && !is_top) batch.send(segments.of(partial, i - 1), tree.parent);
    batch.finish();
    for (int j = 0; j < senders; ++j)
      call.combine(op, inboxes[j].slice(0, segments[i].count), segments.of(partial, i));
  }
}

}  // namespace emu::mpi
