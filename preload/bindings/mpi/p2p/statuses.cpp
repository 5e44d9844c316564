// Reading and writing statuses, and converting them between languages.
#include <cstring>

#include "preload/bindings/mpi/binding.h"

namespace emu::shim {
namespace {

void Get_count(const MPI_Status* status, MPI_Datatype handle, CountResult count) {
  const Bytes size = size_in(required(status));
  const Bytes element = type_of(handle).size;
  if (element == 0)
    count.set(size == 0 ? 0 : MPI_UNDEFINED);
  else
    count.set(size % element == 0 ? size / element : MPI_UNDEFINED);
}

void Test_cancelled(const MPI_Status* status, int* flag) {
  required(flag) = required(status).count_hi_and_cancelled & 1;
}

void Status_set_cancelled(MPI_Status* status, int flag) {
  required(status).count_hi_and_cancelled = (status->count_hi_and_cancelled & ~1) | (flag != 0);
}

// MPICH lays a status out alike in C and in both Fortran interfaces.
void Status_c2f(const void* from, void* to) {
  static_assert(sizeof(MPI_Status) == sizeof(MPI_F08_status) &&
                sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint));
  for (const void* status : {from, static_cast<const void*>(to)})
    if (!status || status == MPI_STATUS_IGNORE || status == MPI_F_STATUS_IGNORE ||
        status == MPI_F08_STATUS_IGNORE)
      raise(ErrorClass::Other, "an ignored status cannot be converted");
  std::memmove(to, from, sizeof(MPI_Status));
}

}  // namespace
}  // namespace emu::shim

#include "preload/bindings/mpi/statuses.exports.inc"
