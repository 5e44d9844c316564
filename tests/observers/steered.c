// On three ranks. Rank 0 sends as its input says, with lines of "PEER BYTES", after choose() has had its say.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRanks = 3, kLongest = 100 };

// Without it, rank 0 sends to the other peer.
__attribute__((noinline, weak)) void choose(int* peer) { *peer = kRanks - *peer; }

// Without it, the run aborts.
__attribute__((noinline, weak)) void approve(int* approved) { *approved = 1; }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, approved = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  approve(&approved);
  if (!approved) MPI_Abort(MPI_COMM_WORLD, 5);

  char data[kLongest] = {0};
  MPI_Status status;
  if (rank == 0) {
    for (int peer = 0, bytes = 0; scanf("%d %d", &peer, &bytes) == 2;) {
      peer = kRanks - peer;
      choose(&peer);
      MPI_Send(data, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    }
    for (int peer = 1; peer < kRanks; ++peer) MPI_Send(data, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD);
  } else {
    do MPI_Recv(data, kLongest, MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    while (status.MPI_TAG == 0);
  }
  MPI_Finalize();
  return 0;
}
