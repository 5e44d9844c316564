// Every function of MPICH's header that the table lacks. None may pretend to succeed.
#include "preload/bindings/mpi/unsupported.h"

#include "preload/bindings/mpi/binding.h"

namespace emu::shim {

void stop_unsupported(const char* function) {
  if (!in_application()) stop_outside_rank(function);
  abort_run(kStatusFailure, format("rank {} calls {}, which emurun does not support. "
                                   "docs/reference/compatibility.md lists what it does; "
                                   "use a build or an input that avoids this call.",
                                   current_rank(), function));
}

}  // namespace emu::shim

#include "preload/bindings/mpi/unsupported.exports.inc"

std::span<const char* const> emu::shim::unsupported_functions() { return kUnsupportedFunctions; }
