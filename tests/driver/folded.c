// For `--fold-above 1MiB`: each rank takes 20 GiB, and what is small must stay exact.
#include <string.h>

#include "tests/support/check.h"

int main(void) {
  MPI_Init(NULL, NULL);
  const int rank = world_rank();
  const size_t huge = (size_t)10 << 30;
  char* first = malloc(huge);
  char* second = calloc(huge, 1);
  char* small = malloc(1000);
  CHECK(first && second && small && (second >= first + huge || first >= second + huge));
  first[0] = second[huge - 1] = 1;
  memset(small, rank, 1000);

  MPI_Allreduce(first, second, 1 << 30, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) MPI_Send(first + huge / 2, 500, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(small, 500, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 500; i < 1000; ++i) CHECK(small[i] == (char)rank);

  char* shrunk = realloc(first, 100);
  CHECK(shrunk);
  memset(shrunk, rank, 100);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(shrunk[99] == (char)rank);
  free(realloc(shrunk, huge));
  free(second);
  free(small);
  MPI_Finalize();
  return 0;
}
