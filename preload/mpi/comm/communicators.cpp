// Making communicators and asking about them.
#include "preload/mpi/binding.h"

namespace emu::shim {
namespace {

void Comm_rank(MPI_Comm comm, int* rank) { required(rank) = comm_of(comm).rank; }

void Comm_size(MPI_Comm comm, int* size) { required(size) = comm_of(comm).size; }

void Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* result) {
  if (color < 0 && color != MPI_UNDEFINED) raise(ErrorClass::Argument, "the colour {} is negative", color);
  required(result) =
      to_handle(mpi::split(comm_of(comm), color == MPI_UNDEFINED ? mpi::kNoColor : color, key));
}

void Comm_dup(MPI_Comm comm, MPI_Comm* result) { Comm_split(comm, 0, 0, result); }

void Comm_free(MPI_Comm* handle) {
  if (required(handle) == MPI_COMM_WORLD || *handle == MPI_COMM_SELF)
    raise(ErrorClass::Comm, "a predefined communicator cannot be freed");
  Ref<mpi::Comm>::adopt(&comm_of(*handle));
  *handle = MPI_COMM_NULL;
}

}  // namespace
}  // namespace emu::shim

#include "preload/mpi/communicators.exports.inc"
