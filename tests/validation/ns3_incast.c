// An incast to rank 0, for ns3_incast.py:   ns3_incast BYTES START...
// Each sender has its start, in nanoseconds. It prints the seconds until the last message has arrived.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int bytes = atoi(argv[1]);
  char* data = calloc(bytes + 1, 1);
  const double start = MPI_Wtime();
  if (rank > 0) {
    nanosleep(&(struct timespec){.tv_nsec = atol(argv[1 + rank])}, NULL);
    MPI_Send(data, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    // What MPI_Finalize sends must not get in the way of the others.
    nanosleep(&(struct timespec){.tv_sec = 1000}, NULL);
  } else {
    for (int i = 1; i < ranks; ++i)
      MPI_Recv(data, bytes, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("%.9g\n", MPI_Wtime() - start);
  }
  free(data);
  MPI_Finalize();
  return 0;
}
