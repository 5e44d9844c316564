// Reads, from the registers of a thread that a signal has interrupted, whether it may be stopped there.
#pragma once

#include <ucontext.h>

#include "preload/core/system_call.h"

namespace emu::shim {

struct FutexWait {
  const volatile int* address = nullptr;
  int value = 0;

  bool is_over() const { return address && *address != value; }
};

struct Interruption {
  bool can_stop = false;
  FutexWait wait;
  // A worker of an OpenMP runtime, waiting without a timeout on memory that no other rank sees.
  bool is_idle_worker = false;
};

// The system call that the thread will make again when it goes on, or -1.
long call_to_restart(const mcontext_t& context);

// For a thread in futex(). Empty unless that is a wait.
FutexWait futex_wait_of(const mcontext_t& context);

// With `insist`, a write that blocks will do too, although stdio may hold a lock around it.
Interruption examine(const mcontext_t& context, bool insist);

// Each handler of ours calls it. Makes a system call that the signal broke off start again, where the kernel
// would return EINTR.
void hide_interruption(mcontext_t& context);

// The thread goes on as if the system call that it was about to repeat had returned this.
void complete_system_call(mcontext_t& context, long result);

}  // namespace emu::shim
