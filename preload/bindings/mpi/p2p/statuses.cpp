// Reading and writing statuses.
#include "preload/bindings/mpi/handles.h"

namespace emu::shim {
namespace {

void Get_count(StatusView auto status, TypeHandle handle, CountResult count) {
  const Bytes size = required(status).size();
  const Bytes element = type_of(handle).size;
  if (element == 0)
    count.set(size == 0 ? 0 : kUndefined);
  else
    count.set(size % element == 0 ? size / element : kUndefined);
}

void Test_cancelled(StatusView auto status, int* flag) { required(flag) = required(status).cancelled(); }

void Status_set_cancelled(StatusView auto status, int flag) { required(status).set_cancelled(flag != 0); }

}  // namespace
}  // namespace emu::shim
