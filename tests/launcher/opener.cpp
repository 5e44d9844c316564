// Reads HPL.dat through a stream.
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <fstream>

int main() {
  MPI_Init(nullptr, nullptr);
  const bool is_open = std::ifstream("HPL.dat").is_open();
  MPI_Finalize();
  return is_open ? 0 : 9;
}
