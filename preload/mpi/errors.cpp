#include "preload/mpi/errors.h"

#include "preload/mpi/binding.h"
#include "preload/threads/parking.h"

namespace emu::shim {
namespace {

mpi::Error& kept = *new mpi::Error;

}  // namespace

int error_code(const mpi::Error& error) {
  return error.bindings_code != 0 ? error.bindings_code : MPI_ERR_OTHER;
}

mpi::Error callback_error(int code) {
  return {ErrorClass::Other, format("a callback returned the error {}", code), code};
}

void keep_error(mpi::Error error) { kept = std::move(error); }

int handle_kept_error(const char* function, int) {
  abort_run(kStatusFailure, format("rank {}: {}: {}.", current_rank(), function, kept.message));
}

void stop_after_error_on_thread(const char* function, const mpi::Error& error) {
  abort_from_thread(kStatusFailure, format("rank {}: {}: {}.", current_rank(), function, error.message));
}

void stop_uninitialized(const char* function) {
  const bool early = current_process().stage == mpi::Stage::Starting;
  abort_run(kStatusFailure, format("rank {} calls {} {}.", current_rank(), function,
                                   early ? "before MPI_Init" : "after MPI_Finalize"));
}

void stop_outside_rank(const char* function) {
  if (emulating())
    fail(kStatusFailure, format("rank {} calls {} from a thread other than its main one.\n"
                                "emurun provides MPI_THREAD_FUNNELED: make MPI calls on the main thread.",
                                current_rank(), function));
  fail(kStatusBadInput, format("{} is called by a program that did not load MPICH when it started.\n"
                               "Link the program itself with MPICH's mpicc, and start it with emurun.",
                               function));
}

}  // namespace emu::shim
