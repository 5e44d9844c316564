// The MPI functions that a rank's other threads may call. They only read, since the main thread may be inside
// the simulator at the same time.
#pragma once

#include "preload/bindings/mpi/abi.h"

namespace emu::shim::on_thread {

void Initialized(int* flag);
void Finalized(int* flag);
void Query_thread(int* provided);
void Is_thread_main(int* flag);
[[noreturn]] void Abort(MPI_Comm comm, int code);
double Wtime();
void Get_processor_name(char* name, int* length);
void Comm_rank(MPI_Comm comm, int* rank);
void Comm_size(MPI_Comm comm, int* size);

}  // namespace emu::shim::on_thread
