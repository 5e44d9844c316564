// Times patterns of messages, each given as PATTERN:BYTES or PATTERN:BYTES:PEER, and prints "ARGUMENT
// SECONDS". It builds with smpicc and with mpicc alike.
//
//   pingpong  a round trip between rank 0 and the peer, by default the last rank
//   oneway    one message from rank 0 to the peer
//   shift     every rank sends to the one so many further on, by default half of them plus one
//   alltoall  MPI_Alltoall
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int rank;
static int ranks;

// A barrier releases ranks at times that depend on its algorithm, so all wait for an agreed instant instead.
static double start_together(void) {
  const double now = MPI_Wtime();
  double latest = 0;
  MPI_Allreduce(&now, &latest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  const double pause = latest + 1 - MPI_Wtime();
  const struct timespec duration = {(time_t)pause, (long)((pause - (double)(time_t)pause) * 1e9)};
  nanosleep(&duration, NULL);
  return MPI_Wtime();
}

static void send_between(int from, int to, char* data, int bytes) {
  if (rank == from) MPI_Send(data, bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD);
  if (rank == to) MPI_Recv(data, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void run(const char* pattern, int bytes, int peer, char* out, char* in) {
  if (strcmp(pattern, "alltoall") == 0) {
    MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
  } else if (strcmp(pattern, "shift") == 0) {
    const int distance = peer < 0 ? ranks / 2 + 1 : peer;
    MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + distance) % ranks, 0, in, bytes, MPI_BYTE,
                 (rank + ranks - distance) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    const int other = peer < 0 ? ranks - 1 : peer;
    send_between(0, other, out, bytes);
    if (strcmp(pattern, "pingpong") == 0) send_between(other, 0, in, bytes);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int index = 1; index < argc; ++index) {
    char pattern[16];
    int bytes = 0;
    int peer = -1;
    if (sscanf(argv[index], "%15[a-z]:%d:%d", pattern, &bytes, &peer) < 2) MPI_Abort(MPI_COMM_WORLD, 2);
    const size_t room = (size_t)bytes * (strcmp(pattern, "alltoall") == 0 ? ranks : 1) + 1;
    char* out = calloc(room, 1);
    char* in = calloc(room, 1);
    const double start = start_together();
    run(pattern, bytes, peer, out, in);
    const double elapsed = MPI_Wtime() - start;
    // Otherwise the messages that gather the result would compete with those of slower ranks.
    const struct timespec rest = {100, 0};
    nanosleep(&rest, NULL);
    double longest = 0;
    MPI_Reduce(&elapsed, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%s %.12g\n", argv[index], longest);
    free(out);
    free(in);
  }
  MPI_Finalize();
  return 0;
}
