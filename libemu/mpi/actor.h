// A thread of control within a rank.
//
// A rank owns what a process owns: variables, descriptors and mailboxes. An actor owns a stack and a clock,
// and is at one place in the program. Each rank has a main actor, which runs main(); a non-blocking
// collective runs on another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "libemu/engine/engine.h"
#include "libemu/mpi/call.h"
#include "libemu/mpi/polling.h"

namespace emu::mpi {

struct Comm;

// What a probe asks for. Unlike a receive, it has no request to keep that.
struct Probe {
  const Comm* comm = nullptr;
  int source = 0;
  int tag = 0;
};

// Its fiber's `owner` is its rank.
struct Actor : Fiber {
  const Call* last_call = &kNoCall;  // for reports
  bool polling = false;
  bool dozing = false;
  std::uint32_t clock_reads = 0;  // wraps around
  Actor* next_poller = nullptr;   // of the same rank
  IdleLoop idle;
  Probe last_probe;  // for reports
  std::span<std::byte> stack;
};

}  // namespace emu::mpi
