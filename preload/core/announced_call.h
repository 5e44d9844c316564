// Names the system call that a function of libc is about to make, for the handlers of our timers: not every
// version's code shows the number.
#pragma once

#include <utility>

namespace emu::shim {

class AnnouncedCall {
 public:
  explicit AnnouncedCall(long number) : outer_(std::exchange(current_, number)) {}
  AnnouncedCall(const AnnouncedCall&) = delete;
  AnnouncedCall& operator=(const AnnouncedCall&) = delete;
  ~AnnouncedCall() { current_ = outer_; }

  // That of this thread, or -1.
  static long current() { return current_; }

 private:
  static inline thread_local long current_ = -1;
  long outer_;
};

}  // namespace emu::shim
