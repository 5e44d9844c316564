// A PMPI library, as a user would write one.
#include <mpi.h>
#include <stdio.h>

static int calls;

int MPI_Comm_size(MPI_Comm comm, int* size) {
  ++calls;
  return PMPI_Comm_size(comm, size);
}

#ifdef MPICH_VERSION
int MPIX_Comm_failure_ack(MPI_Comm comm) { return PMPIX_Comm_failure_ack(comm); }
#endif

int MPI_Finalize(void) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  printf("rank %d counted %d\n", rank, calls);
  return PMPI_Finalize();
}
