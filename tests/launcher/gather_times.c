// Every other rank sends 1 MB to rank 0 at once. Rank 0 prints the time that took, and everybody's host.
#include "tests/support/check.h"

enum { kBytes = 1000000, kMostRanks = 8 };

int main(void) {
  MPI_Init(NULL, NULL);
  static char data[kMostRanks][kBytes];
  MPI_Request requests[kMostRanks];
  if (world_rank() != 0) MPI_Send(data, kBytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
  if (world_rank() == 0) {
    for (int rank = 1; rank < world_size(); ++rank)
      MPI_Irecv(data[rank], kBytes, MPI_CHAR, rank, 0, MPI_COMM_WORLD, &requests[rank]);
    for (int rank = 1; rank < world_size(); ++rank) MPI_Wait(&requests[rank], MPI_STATUS_IGNORE);
    printf("%.4f\n", MPI_Wtime());
  }
  char name[MPI_MAX_PROCESSOR_NAME] = "";
  char names[kMostRanks][MPI_MAX_PROCESSOR_NAME];
  MPI_Get_processor_name(name, &(int){0});
  MPI_Gather(name, sizeof name, MPI_CHAR, names, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (int rank = 0; world_rank() == 0 && rank < world_size(); ++rank) puts(names[rank]);
  MPI_Finalize();
  return 0;
}
