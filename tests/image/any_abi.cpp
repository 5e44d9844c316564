// The callbacks of the C++ bindings, for which Open MPI's library reaches into its objects.
#include <mpi.h>

#include "tests/support/check.h"

namespace {

int ranks_seen, handled;

void multiply(const void* operand, void* product, int count, const MPI::Datatype& type) {
  CHECK(count == 1 && type == MPI::LONG && type.Get_size() == sizeof(long));
  *static_cast<long*>(product) *= *static_cast<const long*>(operand);
}

int copy(const MPI::Comm& comm, int, void*, void* value, void* copied, bool& keep) {
  ranks_seen = comm.Get_size();
  *static_cast<void**>(copied) = value;
  keep = true;
  return MPI::SUCCESS;
}

void handle(MPI::Comm& comm, int* code, ...) { handled = comm.Get_size() * *code; }

}  // namespace

int main(int count, char** arguments) {
  MPI::Init(count, arguments);
  const int size = MPI::COMM_WORLD.Get_size();
  MPI::Op op;
  op.Init(multiply, true);
  long two = 2, power = 0;
  MPI::COMM_WORLD.Allreduce(&two, &power, 1, MPI::LONG, op);
  CHECK(power == 1L << size);

  const int key = MPI::Comm::Create_keyval(copy, MPI::Comm::NULL_DELETE_FN, nullptr);
  MPI::COMM_WORLD.Set_attr(key, &two);
  MPI::Intracomm duplicate = MPI::COMM_WORLD.Dup();
  long* found = nullptr;
  CHECK(duplicate.Get_attr(key, static_cast<void*>(&found)) && found == &two && ranks_seen == size);

  duplicate.Set_errhandler(MPI::Comm::Create_errhandler(handle));
  duplicate.Call_errhandler(MPI::ERR_OTHER);
  CHECK(handled == size * MPI::ERR_OTHER);
  MPI::Finalize();
}
