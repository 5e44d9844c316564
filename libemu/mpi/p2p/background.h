// Operations that go on while their rank does something else.
//
// A non-blocking collective is its blocking algorithm, run on another actor of the same rank.
#pragma once

#include <functional>

#include "libemu/mpi/p2p/request.h"

namespace emu::mpi {

enum class Driver {
  Library,  // its steps are taken when the platform's library makes progress
  Itself,   // as the operating system's I/O is
};

// Starts at the caller's present time. The request completes with the status that `work` returns, or with the
// Error that it throws. `work` must hold references to the objects that it uses.
Request& run_in_background(Job& job, std::function<Status()> work, Driver driver = Driver::Library);

// The same, for a request that exists already.
void complete_in_background(Job& job, Request& request, std::function<Status()> work, Driver driver);

// Whoever completes the request will get this error.
void fail_in_background(Request& request, Error error);

// For a request whose status says that its work raised an error.
const Error& failure_in_background(const Request& request);

}  // namespace emu::mpi
