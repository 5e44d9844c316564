// Tells whether interrupted code spins on memory, by running a little further and then undoing that.
#pragma once

#include <ucontext.h>

#include "preload/libc/waits/watch.h"

namespace emu::shim {

struct Spin {
  enum class Kind {
    None,
    Possible,  // a loop that stays on the same memory, but changes something, such as a count
    Proved,    // it goes round for ever, unless something that it reads is changed
  };

  Kind kind = Kind::None;
  Watch watch;  // of one that is proved
  bool reads_shared_memory = false;
};

// On the emulator's side of the interrupted thread, while no other thread of its rank runs.
Spin look_for_spin(const mcontext_t& context, int most_steps);

}  // namespace emu::shim
