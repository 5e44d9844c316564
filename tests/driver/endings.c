// Ends in the way that its argument names.
#include <string.h>

#include "tests/support/check.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const char* how = argv[1];
  if (strcmp(how, "exchange") == 0) {
    static char bytes[1 << 20];
    MPI_Send(bytes, atoi(argv[2]), MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Recv(bytes, atoi(argv[2]), MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (strcmp(how, "unsupported") == 0) MPIX_Comm_revoke(MPI_COMM_WORLD);
  if (strcmp(how, "abort") == 0 && rank == 1) MPI_Abort(MPI_COMM_WORLD, 42);
  if (strcmp(how, "bad-rank") == 0) MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
  if (strcmp(how, "quit") == 0 && rank == 1) exit(5);
  while (strcmp(how, "never") == 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return strcmp(how, "status") == 0 && rank == 1 ? 7 : 0;
}
