// What a thread that waits outside MPI is waiting for.
#pragma once

#include <poll.h>
#include <ucontext.h>

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu::shim {

// A piece of memory, and what it held.
struct MemoryCell {
  MemoryCell(const volatile void* address, std::size_t size);
  bool has_changed() const;

  std::byte* address;
  std::size_t size;
  std::array<std::byte, 16> contents;
};

struct Watch {
  static Watch of_word(const volatile int* word, int value);

  // Any cell has changed, or any descriptor is ready.
  bool is_over() const;
  bool becomes_ready_in(int real_milliseconds) const;

  std::vector<MemoryCell> cells;
  mutable std::vector<pollfd> descriptors;
  bool is_spin = false;        // so another rank may be the one to end it
  bool awaits_signal = false;  // and nothing else
};

// A system call in which a signal found the program asleep, and which it is about to repeat.
class BlockedCall {
 public:
  // Empty unless it is one that another thread can end.
  static std::optional<BlockedCall> in(mcontext_t& context);

  // Empty if it has no timeout. This is by the host's clock.
  std::optional<Seconds> time_left() const;

  // The thread whose end it waits for, or 0.
  int joined_thread() const;

  // These set the registers for what follows.
  void go_on() const;
  void time_out() const;

  Watch watch;

 private:
  explicit BlockedCall(mcontext_t& context) : context_(&context) {}
  greg_t& argument(int number) const;
  greg_t number() const { return context_->gregs[REG_RAX]; }
  void watch_descriptor(greg_t descriptor, short events);
  void watch_sets();

  mcontext_t* context_;
};

}  // namespace emu::shim
