// Starting, ending, and asking about the machine.
#include <algorithm>
#include <cstdio>

#include "preload/mpi/binding.h"
#include "preload/threads/parking.h"

namespace emu::shim {
namespace {

static_assert(MPI_THREAD_SINGLE == 0, "a rank that does not ask has the level that PerRank starts it with");
PerRank<int> thread_level;

std::string abort_message(int code) {
  return format("rank {} calls MPI_Abort with code {}.", current_rank(), code);
}

void Init(int*, char***) {
  mpi::Stage& stage = current_process().stage;
  if (stage != mpi::Stage::Starting) raise(ErrorClass::Other, "MPI may be initialized only once");
  stage = mpi::Stage::Initialized;
}

void Init_thread(int* count, char*** arguments, int required_level, int* provided) {
  Init(count, arguments);
  *thread_level = std::min(required_level, MPI_THREAD_FUNNELED);
  if (provided) *provided = *thread_level;
}

void Query_thread(int* provided) { required(provided) = *thread_level; }

void Is_thread_main(int* flag) { required(flag) = !on_rank_thread(); }

void Initialized(int* flag) { required(flag) = current_process().stage != mpi::Stage::Starting; }

void Finalize() { current_process().stage = mpi::Stage::Finalized; }

void Finalized(int* flag) { required(flag) = current_process().stage == mpi::Stage::Finalized; }

void Abort(MPI_Comm, int code) {
  // Whatever the others do before this moment, such as saying what is wrong, still happens.
  job().engine.catch_up();
  abort_run(code & 0xff, abort_message(code));
}

double Wtime() { return job().read_clock(); }

double Wtick() { return 1e-9; }

void Get_processor_name(char* name, int* length) {
  const std::string host = platform().host_name(current_process().host).substr(0, MPI_MAX_PROCESSOR_NAME - 1);
  required(length) = std::sprintf(&required(name), "%s", host.c_str());
}

}  // namespace

void on_thread::Initialized(int* flag) { shim::Initialized(flag); }
void on_thread::Finalized(int* flag) { shim::Finalized(flag); }
void on_thread::Query_thread(int* provided) { shim::Query_thread(provided); }
void on_thread::Is_thread_main(int* flag) { shim::Is_thread_main(flag); }
void on_thread::Get_processor_name(char* name, int* length) { shim::Get_processor_name(name, length); }
void on_thread::Abort(MPI_Comm, int code) { abort_from_thread(code & 0xff, abort_message(code)); }
double on_thread::Wtime() { return current_process().fiber.clock; }

// MPI_COMM_SELF is made on its first use, which is for the main thread to do.
void on_thread::Comm_rank(MPI_Comm comm, int* rank) {
  required(rank) = comm == MPI_COMM_SELF ? 0 : comm == MPI_COMM_WORLD ? current_rank() : comm_of(comm).rank;
}

void on_thread::Comm_size(MPI_Comm comm, int* size) {
  required(size) = comm == MPI_COMM_SELF ? 1 : comm == MPI_COMM_WORLD ? job().size() : comm_of(comm).size;
}

}  // namespace emu::shim

#include "preload/mpi/environment.exports.inc"
