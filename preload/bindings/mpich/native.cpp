// The table's native functions, which convert between the forms that MPICH gives a thing in C and in Fortran.
#include <cstring>

#include "preload/bindings/mpich/conversions.h"

namespace emu::shim {
namespace {

MPI_Fint File_c2f(MPI_File file) { return convert::File::to_neutral(file); }

MPI_File File_f2c(MPI_Fint file) { return convert::File::from_neutral(file); }

// A status is laid out alike in C and in both Fortran interfaces.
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
