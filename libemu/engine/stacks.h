// Stacks for fibers: many of them in one mapping, each above a guard that faults on overflow.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace emu {

class Stacks {
 public:
  // Pages are only taken when touched. Throws ResourceError if the addresses cannot be had.
  Stacks(std::size_t count, std::size_t bytes_each);
  ~Stacks();
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;

  std::span<std::byte> operator[](std::size_t index) const;
  std::size_t bytes_each() const { return bytes_each_; }

  // For stacks that are all about to be used. It only saves time.
  void take_top_pages() const;

  // The stack whose guard holds this address.
  std::optional<std::size_t> overflowed_at(const void* address) const;

  // Call before running on a stack. It only has work to do where the kernel cannot guard them all at once.
  void ensure_guard(std::size_t index) {
    if (roving_guard_ && index != guarded_) move_guard(index);
  }

 private:
  std::byte* guard(std::size_t index) const { return base_ + index * stride_; }
  void install_guards();
  void move_guard(std::size_t index);

  std::size_t count_;
  std::size_t bytes_each_;
  std::size_t stride_;
  std::byte* base_;
  bool roving_guard_ = false;
  std::size_t guarded_ = 0;
};

}  // namespace emu
