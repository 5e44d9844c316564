// The callbacks of MPICH's C++ library, which each version passes on in its own way.
#include <mpi.h>

#include <cstdio>

namespace {

int handled = 0;

void add_and_one(const void* operand, void* accumulator, int /*count*/, const MPI::Datatype& type) {
  if (type == MPI::INT) *static_cast<int*>(accumulator) += *static_cast<const int*>(operand) + 1;
}

void note_error(MPI::Comm& comm, int* code, ...) {
  if (static_cast<MPI_Comm>(comm) == MPI_COMM_WORLD) handled = *code;
}

}  // namespace

int main() {
  MPI::Init();
  const int rank = MPI::COMM_WORLD.Get_rank(), ranks = MPI::COMM_WORLD.Get_size();
  MPI::Op op;
  op.Init(add_and_one, true);
  int total = 0;
  MPI::COMM_WORLD.Allreduce(&rank, &total, 1, MPI::INT, op);
  op.Free();
  MPI::COMM_WORLD.Set_errhandler(MPI::Comm::Create_errhandler(note_error));
  MPI::COMM_WORLD.Call_errhandler(MPI::ERR_OTHER);
  std::printf("rank %d of %d\n", rank, ranks);
  MPI::Finalize();
  return total != ranks * (ranks - 1) / 2 + ranks - 1 || handled != MPI::ERR_OTHER;
}
