// Holds the host until a progress line is due. Each rank computes for its argument's seconds, then waits.
#include <mpi.h>
#include <stdlib.h>

#include "include/emu.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0 && system("sleep 2.1") != 0) return 1;
  emu_inject_seconds(strtod(argv[1], NULL));
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
