// What the lower layers know of threads that are actors. libc/threads/adoption.h tells how that comes about.
#pragma once

#include "preload/core/sides.h"

namespace emu::shim {

struct ThreadHooks {
  void (*become_actor)() = nullptr;
  void (*let_threads_come_to_rest)() = nullptr;
  // At the two ends of an EmulatorScope, in a rank whose threads are actors.
  void (*left_program)() = nullptr;
  void (*returns_to_program)() = nullptr;
};

// Filled in before the first thread starts.
inline ThreadHooks thread_hooks;

// Whether any rank's threads have been adopted, or may call MPI. Hidden, as each blocking call asks.
[[gnu::visibility("hidden")]] inline bool threads_may_act = false;

// For what only an actor can do. False if the caller is not a rank's own code at all.
inline bool become_actor() {
  if (in_application()) [[likely]]
    return true;
  if (!on_rank_thread()) return false;
  thread_hooks.become_actor();
  return true;
}

// What a thread's thread-local variables, and libc's record of it, are reached through. The compiler takes it
// for a constant, so no function may use such a variable both before and after a change.
using ThreadPointer = void*;
ThreadPointer thread_pointer();
void set_thread_pointer(ThreadPointer pointer);

// The simulator's own, which the main threads of all ranks share. Null until a thread has been adopted.
inline ThreadPointer main_thread_pointer = nullptr;

template <typename Step>
void with_main_thread_locals(const Step& step) {
  if (!on_adopted_thread()) return step();
  const ThreadPointer own = thread_pointer();
  set_thread_pointer(main_thread_pointer);
  step();
  set_thread_pointer(own);
}

}  // namespace emu::shim
