// Repeats what OSU and IMB do, so that emufit can compare a platform with their results. It is for emurun
// alone: its buffers are folded, and each pattern runs just long enough to reach its steady time.
//
// Arguments are pairs of a pattern and a size in bytes. For each it prints the mean and the longest time of
// the ranks.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emu.h"

enum { kWindow = 64, kLaps = 6, kMostRanksToWarmUp = 128 };

static int rank, ranks;
static char *outgoing, *incoming;
static int *counts, *starts;

static double pingpong(int size) {
  if (rank > 1) return -1;
  double start = 0;
  for (int lap = -1; lap < kLaps; ++lap) {
    if (lap == 0) start = MPI_Wtime();
    if (rank == 0) MPI_Send(outgoing, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(incoming, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(outgoing, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  return (MPI_Wtime() - start) / (2 * kLaps);
}

// A slow link holds back one more rank in each lap.
static double sendrecv(int size, int ranks_per_host) {
  double start = 0;
  for (int lap = -ranks_per_host; lap < ranks_per_host + kLaps; ++lap) {
    if (lap == 0) start = MPI_Wtime();
    MPI_Sendrecv(outgoing, size, MPI_BYTE, (rank + 1) % ranks, 0, incoming, size, MPI_BYTE,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return (MPI_Wtime() - start) / (ranks_per_host + kLaps);
}

static double stream(int size, int both_ways) {
  const int pairs = ranks / 2, is_first = rank < pairs, peer = is_first ? rank + pairs : rank - pairs;
  if (rank >= 2 * pairs) return -1;
  double start = 0;
  for (int lap = -1; lap < 1; ++lap) {
    if (lap == 0) start = MPI_Wtime();
    MPI_Request requests[2 * kWindow];
    int count = 0;
    for (int i = 0; i < kWindow && (both_ways || !is_first); ++i)
      MPI_Irecv(incoming, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[count++]);
    for (int i = 0; i < kWindow && (both_ways || is_first); ++i)
      MPI_Isend(outgoing, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[count++]);
    for (int i = 0; i < count; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    if (is_first)
      MPI_Recv(NULL, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
      MPI_Send(NULL, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD);
  }
  return (MPI_Wtime() - start) / kWindow;
}

static void call_collective(const char* name, int size, MPI_Datatype block) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request request = MPI_REQUEST_NULL;
  const int floats = size / (int)sizeof(float);
  if (!strcmp(name, "barrier"))
    MPI_Barrier(world);
  else if (!strcmp(name, "bcast"))
    MPI_Bcast(incoming, size, MPI_BYTE, 0, world);
  else if (!strcmp(name, "reduce"))
    MPI_Reduce(outgoing, incoming, floats, MPI_FLOAT, MPI_SUM, 0, world);
  else if (!strcmp(name, "allreduce"))
    MPI_Allreduce(outgoing, incoming, floats, MPI_FLOAT, MPI_SUM, world);
  else if (!strcmp(name, "reduce_scatter"))
    MPI_Reduce_scatter(outgoing, incoming, counts, MPI_FLOAT, MPI_SUM, world);
  else if (!strcmp(name, "gather"))
    MPI_Gather(outgoing, size, MPI_BYTE, incoming, size, MPI_BYTE, 0, world);
  else if (!strcmp(name, "scatter"))
    MPI_Scatter(outgoing, size, MPI_BYTE, incoming, size, MPI_BYTE, 0, world);
  else if (!strcmp(name, "allgather"))
    MPI_Allgather(outgoing, size, MPI_BYTE, incoming, size, MPI_BYTE, world);
  else if (!strcmp(name, "alltoall"))
    MPI_Alltoall(outgoing, size, MPI_BYTE, incoming, size, MPI_BYTE, world);
  else if (!strcmp(name, "gatherv"))
    MPI_Gatherv(outgoing, 1, block, incoming, counts, starts, block, 0, world);
  else if (!strcmp(name, "scatterv"))
    MPI_Scatterv(outgoing, counts, starts, block, incoming, 1, block, 0, world);
  else if (!strcmp(name, "allgatherv"))
    MPI_Allgatherv(outgoing, 1, block, incoming, counts, starts, block, world);
  else if (!strcmp(name, "alltoallv"))
    MPI_Alltoallv(outgoing, counts, starts, block, incoming, counts, starts, block, world);
  else if (!strcmp(name, "iallgather"))
    MPI_Iallgather(outgoing, size, MPI_BYTE, incoming, size, MPI_BYTE, world, &request);
  else if (!strcmp(name, "ireduce"))
    MPI_Ireduce(outgoing, incoming, floats, MPI_FLOAT, MPI_SUM, 0, world, &request);
  else if (!strcmp(name, "ireduce_scatter"))
    MPI_Ireduce_scatter(outgoing, incoming, counts, MPI_FLOAT, MPI_SUM, world, &request);
  else {
    fprintf(stderr, "emubench: there is no pattern '%s'.\n", name);
    MPI_Abort(world, 2);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The v forms count in whole blocks, since their displacements in bytes may exceed an int.
static double collective(const char* name, int size) {
  MPI_Datatype block;
  MPI_Type_contiguous(size, MPI_BYTE, &block);
  MPI_Type_commit(&block);
  for (int i = 0; i < ranks; ++i) counts[i] = strstr(name, "reduce") ? size / (int)sizeof(float) : 1;
  if (ranks <= kMostRanksToWarmUp) call_collective(name, size, block);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  call_collective(name, size, block);
  const double seconds = MPI_Wtime() - start;
  MPI_Type_free(&block);
  return seconds;
}

// Negative on a rank that takes no part.
static double time_pattern(const char* name, int size, int ranks_per_host) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (!strcmp(name, "pingpong")) return pingpong(size);
  if (!strcmp(name, "sendrecv")) return sendrecv(size, ranks_per_host);
  if (!strcmp(name, "uniband") || !strcmp(name, "biband")) return stream(size, name[0] == 'b');
  return collective(name, size);
}

static void report(double seconds) {
  double own[2] = {seconds < 0 ? 0 : seconds, seconds >= 0}, sums[2], longest;
  MPI_Reduce(own, sums, 2, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  MPI_Reduce(own, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%.9g %.9g\n", sums[0] / sums[1], longest);
}

static int ranks_on_first_host(void) {
  MPI_Comm host;
  int count;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &count);
  MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Comm_free(&host);
  return count;
}

// All ranks are in one process, so one folded block serves them all.
static void allocate(int count, char** words) {
  size_t room = 1;
  for (int i = 0; i < count; i += 2) {
    const int has_blocks =
        strstr(words[i], "gather") || strstr(words[i], "scatter") || strstr(words[i], "allto");
    const size_t needed = strtoul(words[i + 1], NULL, 10) * (has_blocks ? ranks : 1);
    if (needed > room) room = needed;
  }
  if (rank == 0) outgoing = emu_shared_malloc(2 * room);
  MPI_Bcast(&outgoing, sizeof outgoing, MPI_BYTE, 0, MPI_COMM_WORLD);
  incoming = outgoing + room;
  counts = calloc(ranks, sizeof *counts);
  starts = calloc(ranks, sizeof *starts);
  for (int i = 0; i < ranks; ++i) starts[i] = i;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (!emu_is_emulated() || argc % 2 == 0) {
    fputs("usage: emurun OPTIONS emubench PATTERN BYTES [PATTERN BYTES ...]\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  allocate(argc - 1, argv + 1);
  const int ranks_per_host = ranks_on_first_host();
  for (int i = 1; i < argc; i += 2)
    report(time_pattern(argv[i], (int)strtol(argv[i + 1], NULL, 10), ranks_per_host));
  MPI_Finalize();
}
