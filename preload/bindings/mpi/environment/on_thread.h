// The MPI functions that a rank's other threads may call. They only read, since the main thread may be inside
// the simulator at the same time.
#pragma once

#include "preload/bindings/mpi/constants.h"

namespace emu::shim::on_thread {

void Initialized(int* flag);
void Finalized(int* flag);
void Query_thread(int* provided);
void Is_thread_main(int* flag);
[[noreturn]] void Abort(CommHandle comm, int code);
double Wtime();
void Get_processor_name(char* name, int* length);
void Comm_rank(CommHandle comm, int* rank);
void Comm_size(CommHandle comm, int* size);

}  // namespace emu::shim::on_thread
