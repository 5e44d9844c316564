#include <mpi.h>

#include <cstdio>

int main() {
  MPI::Init();
  const MPI::Intracomm& world = MPI::COMM_WORLD;
  std::printf("rank %d of %d\n", world.Get_rank(), world.Get_size());
  MPI::Finalize();
}
