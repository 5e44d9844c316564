// Prints a rank and a duration on each line. `kernel COUNT` times that many dgemm of 1 x 1 x 1 on each rank.
// `transfer COUNT` times megabytes from the lower half of the ranks to the upper, as the receivers see them.
// `sendrecv 1` times the sending half of an exchange of one byte.
#include <cblas.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char buffer[1000000];

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int peer = (rank + size / 2) % size;
  for (long left = strtol(argv[2], NULL, 10); left > 0; --left) {
    const double start = MPI_Wtime();
    if (strcmp(argv[1], "kernel") == 0) {
      double x = 0;
      cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 1, 1, 1, 1, &x, 1, &x, 1, 0, &x, 1);
    } else if (strcmp(argv[1], "sendrecv") == 0) {
      MPI_Sendrecv(buffer, 1, MPI_BYTE, peer, 0, buffer + 1, 1, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
    } else if (rank < peer) {
      MPI_Send(buffer, sizeof buffer, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
      continue;
    } else {
      MPI_Recv(buffer, sizeof buffer, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    printf("%d %.9f\n", rank, MPI_Wtime() - start);
  }
  return MPI_Finalize();
}
