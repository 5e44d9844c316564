// Starting, ending, and asking about the machine.
#include <algorithm>
#include <cstdio>

#include "preload/mpi/binding.h"

namespace emu::shim {
namespace {

void Init(int*, char***) {
  mpi::Stage& stage = current_process().stage;
  if (stage != mpi::Stage::Starting) raise(ErrorClass::Other, "MPI may be initialized only once");
  stage = mpi::Stage::Initialized;
}

void Init_thread(int* count, char*** arguments, int required_level, int* provided) {
  Init(count, arguments);
  if (provided) *provided = std::min(required_level, MPI_THREAD_FUNNELED);
}

void Initialized(int* flag) { required(flag) = current_process().stage != mpi::Stage::Starting; }

void Finalize() { current_process().stage = mpi::Stage::Finalized; }

void Finalized(int* flag) { required(flag) = current_process().stage == mpi::Stage::Finalized; }

void Abort(MPI_Comm, int code) {
  // Whatever the others do before this moment, such as saying what is wrong, still happens.
  job().engine.catch_up();
  abort_run(code & 0xff, format("rank {} calls MPI_Abort with code {}.", current_rank(), code));
}

double Wtime() { return job().read_clock(); }

double Wtick() { return 1e-9; }

void Get_processor_name(char* name, int* length) {
  const std::string host = platform().host_name(current_process().host).substr(0, MPI_MAX_PROCESSOR_NAME - 1);
  required(length) = std::sprintf(&required(name), "%s", host.c_str());
}

}  // namespace
}  // namespace emu::shim

#include "preload/mpi/environment.exports.inc"
