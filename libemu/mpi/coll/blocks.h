// The parts of a collective's buffer: one for each rank that it goes to or comes from.
#pragma once

#include <functional>
#include <vector>

#include "libemu/mpi/datatype/buffer.h"

namespace emu::mpi {

class Blocks {
 public:
  Blocks() = default;

  // The same block for everybody.
  explicit Blocks(const Buffer& only) : whole_(only) {}

  // Blocks of `each` elements, back to back. Those that reach past the end of `whole` are cut short.
  Blocks(const Buffer& whole, Count each) : whole_(whole), each_(each) {}

  // Any others. They are looked up when needed, so that a rank holds no second table of all ranks.
  Blocks(int number, std::function<Buffer(int)> look_up) : number_(number), look_up_(std::move(look_up)) {}

  Buffer operator[](int i) const { return look_up_ ? look_up_(i) : regular() ? span(i, 1) : whole_; }
  const Buffer& whole() const { return whole_; }

  bool regular() const { return each_ >= 0; }

  // Consecutive blocks as one buffer, if they are regular.
  Buffer span(int first, int number) const {
    const Count start = std::min(first * each_, whole_.count);
    return whole_.slice(start, std::min(number * each_, whole_.count - start));
  }

  Bytes total_size() const {
    Bytes total = whole_.size();
    for (int i = 0; i < number_; ++i) total += look_up_(i).size();
    return total;
  }

  // For a call that goes on after it has returned, when the program may free its datatypes and arrays.
  void retain() {
    types_.emplace_back(whole_.type);
    if (!look_up_) return;
    std::vector<Buffer> table(number_);
    for (int i = 0; i < number_; ++i) {
      table[i] = look_up_(i);
      if (table[i].type != types_.back().get()) types_.emplace_back(table[i].type);
    }
    look_up_ = [table = std::move(table)](int i) { return table[i]; };
  }

 private:
  Buffer whole_ = hollow_buffer(0);
  Count each_ = -1;
  int number_ = 0;
  std::function<Buffer(int)> look_up_;
  std::vector<Ref<Datatype>> types_;
};

// How a reduce-scatter divides its elements among the ranks.
struct Shares {
  Count each = 0;
  std::vector<Count> starts;  // if they are unequal: one for each rank, then the total

  Count start(int rank) const { return starts.empty() ? rank * each : starts[rank]; }

  // The elements of the ranks from `first` up to, but not including, `end`.
  Buffer of(const Buffer& whole, int first, int end) const {
    return whole.slice(start(first), start(end) - start(first));
  }
};

}  // namespace emu::mpi
