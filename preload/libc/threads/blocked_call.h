#pragma once

#include <ucontext.h>

#include <optional>

#include "libemu/base/quantities.h"
#include "libemu/mpi/call.h"
#include "preload/libc/waits/watch.h"

namespace emu::shim {

// A system call in which a signal found the program asleep, and which it is about to repeat.
class BlockedCall {
 public:
  // Empty unless it is one that another thread or rank can end.
  static std::optional<BlockedCall> in(mcontext_t& context);

  // Empty if it has no timeout. This is by the host's clock.
  std::optional<Seconds> time_left() const;

  // The thread whose end it waits for, or 0.
  int joined_thread() const;

  const mpi::Call& name() const;

  // These set the registers for what follows.
  void go_on() const;
  void time_out() const;
  void return_with(long result) const;

  greg_t& argument(int number) const;
  greg_t number() const { return context_->gregs[REG_RAX]; }

  Watch watch;

 private:
  explicit BlockedCall(mcontext_t& context) : context_(&context) {}
  void watch_descriptor(greg_t descriptor, short events);

  mcontext_t* context_;
};

}  // namespace emu::shim
