// Patterns that crowd a network:   congestion PATTERN BYTES [SEED]
// It prints their time, or for those that end in "-probed" the mean round trip of small messages among them.
#include <string.h>
#include <unistd.h>

#include "include/emu.h"
#include "tests/support/check.h"

enum { kLarge, kSmall, kProbes = 8 };

static int rank, ranks, bytes, pending;
static char* data;
static MPI_Request* requests;

// The same on every rank: one cycle through all, so that none is its own partner.
static int* draw_successors(void) {
  int* successors = malloc(ranks * sizeof *successors);
  for (int i = 0; i < ranks; ++i) successors[i] = i;
  for (int i = ranks - 1; i > 0; --i) {
    const int other = (int)(lrand48() % i), swapped = successors[i];
    successors[i] = successors[other];
    successors[other] = swapped;
  }
  return successors;
}

static void send_to(int other) {
  MPI_Isend(data, bytes, MPI_CHAR, other, kLarge, MPI_COMM_WORLD, &requests[pending++]);
}
static void receive_from(int other) {
  MPI_Irecv(data, bytes, MPI_CHAR, other, kLarge, MPI_COMM_WORLD, &requests[pending++]);
}

static void start_permutation(void) {
  int* successors = draw_successors();
  for (int other = 0; other < ranks; ++other)
    if (successors[other] == rank) receive_from(other);
  send_to(successors[rank]);
  free(successors);
}

static void start_incast(void) {
  if (rank > 0) send_to(0);
  for (int other = 1; rank == 0 && other < ranks; ++other) receive_from(other);
}

static void start_alltoall(void) {
  for (int i = 1; i < ranks; ++i) receive_from((rank + ranks - i) % ranks);
  for (int i = 1; i < ranks; ++i) send_to((rank + i) % ranks);
}

// Pairs are drawn anew for each probe, and all ranks begin it at the same time.
static double mean_round_trip(double start) {
  const double pause = 1e-3;
  double sum = 0;
  int count = 0;
  for (int probe = 1; probe <= kProbes; ++probe) {
    int* successors = draw_successors();
    int partner = -1, asks = 0;
    for (int i = 0, at = 0; i + 1 < ranks; i += 2, at = successors[successors[at]]) {
      if (at == rank) partner = successors[at], asks = 1;
      if (successors[at] == rank) partner = at;
    }
    free(successors);
    const double left = start + probe * pause - MPI_Wtime();
    if (left > 0) usleep((useconds_t)(1e6 * left));
    if (partner < 0) continue;
    double word = 0;
    const double began = MPI_Wtime();
    if (asks) MPI_Send(&word, 1, MPI_DOUBLE, partner, kSmall, MPI_COMM_WORLD);
    MPI_Recv(&word, 1, MPI_DOUBLE, partner, kSmall, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!asks) MPI_Send(&word, 1, MPI_DOUBLE, partner, kSmall, MPI_COMM_WORLD);
    sum += asks * (MPI_Wtime() - began);
    count += asks;
  }
  double sums[2] = {sum, count};
  MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sums[0] / sums[1];
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = world_rank();
  ranks = world_size();
  bytes = atoi(argv[2]);
  srand48(argc > 3 ? atoi(argv[3]) : 0);
  data = emu_shared_malloc(bytes + 1);
  requests = malloc(2 * sizeof *requests * ranks);
  const double start = MPI_Wtime();
  if (strstr(argv[1], "permutation")) start_permutation();
  if (strstr(argv[1], "incast")) start_incast();
  if (strstr(argv[1], "alltoall")) start_alltoall();
  CHECK(pending > 0);
  const int is_probed = strstr(argv[1], "-probed") != NULL;
  const double round_trip = is_probed ? mean_round_trip(start) : 0;
  for (int i = 0; i < pending; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  double seconds = MPI_Wtime() - start;
  // The maximum must not get in the way of those that are still at it.
  sleep(1000);
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) printf("%.9g\n", is_probed ? round_trip : seconds);
  MPI_Finalize();
  return 0;
}
