// For loads_mpi.c. It has variables enough to be copied for each rank, and MPI reads and writes them.
#include <mpi.h>

int own[8192];

int sum_of_ranks(int* rank) {
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &own[0]);
  MPI_Allreduce(&own[0], &own[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  *rank = own[0];
  return own[1];
}
