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
  bool is_outside = false;        // it has stopped in the program's own code, and not in the library
  bool is_helper = false;         // it does the library's work for its rank
  std::uint32_t clock_reads = 0;  // wraps around
  Seconds progressed_at = 0;      // when it last waited or polled
  Seconds helped_until = 0;       // of a main actor: its helpers need the core until then
  Seconds poll_began = 0;         // its last one
  Seconds poll_ended = 0;
  Actor* next_poller = nullptr;  // of the same rank
  std::uint32_t call_site = 0;   // for whoever times the program's code
  IdleLoop idle;
  Probe last_probe;  // for reports
  std::span<std::byte> stack;
};

}  // namespace emu::mpi
