// The temporaries of collectives. Those for hollow buffers are hollow too.
#pragma once

#include <optional>
#include <vector>

#include "libemu/mpi/coll/blocks.h"
#include "libemu/mpi/coll/collective.h"
#include "libemu/mpi/datatype/own_work.h"

namespace emu::mpi {

// A temporary for packed data. A hollow one takes no memory.
inline Scratch packing_space(Bytes size, bool hollow) {
  return Scratch(hollow ? hollow_buffer(size) : raw_buffer(nullptr, size));
}

// The data of a broadcast as bytes, which every rank cuts in the same places whatever its datatype.
class BroadcastBytes {
 public:
  BroadcastBytes(Collective& call, const Buffer& data, bool is_root)
      : call_(call),
        data_(data),
        is_root_(is_root),
        packed_(packing_space(data.size(), data.type->dense || data.hollow)) {
    if (is_root && !data.type->dense) call.copy(packed_, data);
  }

  Buffer buffer() const {
    if (!data_.type->dense) return packed_;
    return {displace(data_.base, data_.type->true_lower), data_.size(), &byte_type(), data_.rank,
            data_.hollow};
  }

  // After receiving.
  void deliver() const {
    if (!is_root_ && !data_.type->dense) call_.copy(data_, packed_);
  }

 private:
  Collective& call_;
  const Buffer& data_;
  bool is_root_;
  Scratch packed_;
};

// Room for `count` elements from each of `number` senders.
class Inboxes {
 public:
  Inboxes(const Buffer& like, Count count, int number) : hollow_(like.slice(0, count)) {
    if (like.hollow) return;
    spaces_.reserve(number);
    for (int i = 0; i < number; ++i) spaces_.emplace_back(like, count);
  }

  const Buffer& operator[](int i) const { return spaces_.empty() ? hollow_ : spaces_[i].buffer(); }

 private:
  Buffer hollow_;
  std::vector<Scratch> spaces_;
};

// Several blocks that travel as one message: `number` of them from `first` on, going round after that of the
// last peer. They are used where they are if they lie back to back, and otherwise packed.
class Bundle {
 public:
  Bundle(Collective& call, const Blocks& blocks, int first, int number)
      : job_(call.comm.job()), blocks_(blocks), first_(first), number_(number), peers_(call.peers) {
    if (blocks.regular() && first + number <= peers_) {
      buffer_ = blocks.span(first, number);
      return;
    }
    Bytes size = 0;
    bool hollow = true;
    for_each_part([&](const Buffer& part, Bytes position) {
      size = position + part.size();
      hollow = hollow && part.hollow;
    });
    buffer_ = packed_.emplace(packing_space(size, hollow));
  }

  const Buffer& buffer() const { return buffer_; }

  // Before sending.
  const Buffer& pack() const {
    if (packed_)
      for_each_part([&](const Buffer& part, Bytes position) {
        copy_at_cost(job_, buffer_, part, part.size(), position);
      });
    return buffer_;
  }

  // After receiving.
  void unpack() const {
    if (packed_)
      for_each_part([&](const Buffer& part, Bytes position) {
        copy_at_cost(job_, part, buffer_, part.size(), 0, position);
      });
  }

 private:
  template <typename Visit>
  void for_each_part(Visit visit) const {
    Bytes position = 0;
    for (int done = 0; done < number_;) {
      const int block = (first_ + done) % peers_;
      const int length = blocks_.regular() ? std::min(number_ - done, peers_ - block) : 1;
      const Buffer part = blocks_.regular() ? blocks_.span(block, length) : blocks_[block];
      visit(part, position);
      position += part.size();
      done += length;
    }
  }

  Job& job_;
  const Blocks& blocks_;
  int first_;
  int number_;
  int peers_;
  Buffer buffer_;
  std::optional<Scratch> packed_;
};

}  // namespace emu::mpi
