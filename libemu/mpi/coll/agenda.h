// Checks that the members of a communicator agree in their collective calls.
//
// The messages of a collective carry only its number, so a broadcast would happily feed a reduction, and the
// run would give a time for a program that hangs on a real machine. So the first member to make the Nth call
// writes down what it said, and each of the others is compared with that. No simulated time passes.
#pragma once

#include <cstdint>
#include <string>

#include "libemu/mpi/comm.h"

namespace emu::mpi {

enum class Form : char { Blocking, NonBlocking, Persistent };

// What the standard wants to be the same on all members. A rank leaves out what it need not know.
struct Terms {
  static constexpr int kUnsaid = INT32_MIN;

  int root = kUnsaid;
  const char* operation = nullptr;  // its name, which is compared by address
  Bytes sent = kUnsaid;             // to each rank that gets anything
  Bytes expected = kUnsaid;         // from each rank that gives anything
};

// Call it just before the collective takes its tag. `collective` is any address that stands for its kind.
void announce(Comm& comm, const void* collective, Form form = Form::Blocking, const Terms& terms = {});

template <typename Result, typename... Parameters>
void announce(Comm& comm, Result (*collective)(Parameters...), Form form = Form::Blocking,
              const Terms& terms = {}) {
  announce(comm, reinterpret_cast<const void*>(collective), form, terms);
}

// Gets the cause and the remedy. If it returns, the call goes on. At first it raises an error.
extern void (*on_disagreement)(const Comm& comm, const std::string& message);

// Describes a call that some members have made and others not. Empty if there is none.
std::string describe_unattended_collective();

}  // namespace emu::mpi
