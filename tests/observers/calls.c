// Every family of calls that a trace can hold, one to an argument. Needs an even number of ranks, 4 to 16.
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "include/emu.h"

#pragma GCC diagnostic ignored "-Wpragmas"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"  // GCC 12 takes MPI_STATUSES_IGNORE for an array
#endif

enum { kMostRanks = 16, kLarge = 30000, kRoom = 4 * kLarge };
#define WORLD MPI_COMM_WORLD

static int rank, size, next, previous;
static double *out, *in;

static void work(double seconds) { emu_inject_seconds(seconds * (1 + rank % 3)); }

static void modes(void) {
  MPI_Buffer_attach(malloc(1 << 20), 1 << 20);
  MPI_Datatype strided;
  MPI_Type_vector(100, 3, 7, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  for (int count = 3; count <= kLarge; count *= 100) {
    MPI_Request requests[12];
    for (int tag = 0; tag < 8; ++tag)
      MPI_Irecv(in + tag % 4 * kLarge, kLarge, MPI_DOUBLE, previous, tag, WORLD, &requests[tag]);
    MPI_Barrier(WORLD);
    work(1e-4);
    MPI_Send(out, 2, strided, next, 0, WORLD);
    MPI_Ssend(out, count, MPI_DOUBLE, next, 1, WORLD);
    MPI_Bsend(out, count, MPI_DOUBLE, next, 2, WORLD);
    MPI_Rsend_c(out, count, MPI_DOUBLE, next, 3, WORLD);
    MPI_Isend_c(out, count, MPI_DOUBLE, next, 4, WORLD, &requests[8]);
    MPI_Issend(out, count, MPI_DOUBLE, next, 5, WORLD, &requests[9]);
    MPI_Ibsend(out, count, MPI_DOUBLE, next, 6, WORLD, &requests[10]);
    MPI_Irsend(out, count, MPI_DOUBLE, next, 7, WORLD, &requests[11]);
    int index, indices[12];
    MPI_Waitany(12, requests, &index, MPI_STATUS_IGNORE);
    MPI_Waitsome(12, requests, &index, indices, MPI_STATUSES_IGNORE);
    MPI_Waitall(12, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(out, count, MPI_DOUBLE, rank ? previous : MPI_PROC_NULL, 0, in, count, MPI_DOUBLE,
                 next ? next : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, count, MPI_DOUBLE, next, 9, MPI_ANY_SOURCE, 9, WORLD, MPI_STATUS_IGNORE);
    MPI_Isendrecv(out, count, MPI_DOUBLE, next, 10, in, count, MPI_DOUBLE, previous, 10, WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  }
}

static void persistent(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Request requests[3];
  MPI_Recv_init(in, kLarge, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &requests[0]);
  MPI_Send_init(out, kLarge, MPI_DOUBLE, next, 5, copy, &requests[1]);
  MPI_Allreduce_init(out, in + kLarge, 100, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[2]);
  MPI_Comm_free(&copy);
  for (int step = 0; step < 3; ++step) {
    MPI_Startall(3, requests);
    work(1e-5);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Wait(requests, MPI_STATUS_IGNORE);
  for (int i = 0; i < 3; ++i) MPI_Request_free(&requests[i]);
}

// Rank r sends r + 1 doubles with the tag 100 + r.
static void wildcards(void) {
  MPI_Request requests[kMostRanks], unmatched, nobody[2];
  MPI_Irecv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 7, MPI_COMM_SELF, &unmatched);
  for (int i = 1; rank == 0 && i < size; ++i)
    MPI_Irecv(in + i * kMostRanks, kMostRanks, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
              &requests[i - 1]);
  // So many lines that those above have left the recorder's buffer.
  for (int i = 0; i < 1000; ++i) MPI_Barrier(MPI_COMM_SELF);
  work(1e-3);
  if (rank > 0) MPI_Send(out, rank + 1, MPI_DOUBLE, 0, 100 + rank, WORLD);
  if (rank == 0) MPI_Waitall(size - 1, requests, MPI_STATUSES_IGNORE);
  MPI_Cancel(&unmatched);
  MPI_Wait(&unmatched, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  MPI_Status statuses[2];
  for (int i = 0; i < 2; ++i) MPI_Irecv(in, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &nobody[i]);
  MPI_Waitall(2, nobody, statuses);
  if (statuses[0].MPI_SOURCE != statuses[1].MPI_SOURCE) MPI_Abort(WORLD, 3);
}

static void probes(void) {
  for (int tag = 0; tag < 4; ++tag) {
    MPI_Request request;
    work(1e-3);
    MPI_Isend(out, kLarge, MPI_DOUBLE, next, tag, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Message message;
    if (tag == 0) MPI_Probe(MPI_ANY_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
    for (int found = 0; tag == 1 && !found;)
      MPI_Iprobe(previous, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    if (tag < 2) MPI_Recv(in, kLarge, MPI_DOUBLE, MPI_ANY_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
    if (tag == 2) {
      MPI_Mprobe(previous, tag, WORLD, &message, MPI_STATUS_IGNORE);
      MPI_Mrecv(in, kLarge, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
    } else if (tag == 3) {
      for (int found = 0; !found;) MPI_Improbe(previous, tag, WORLD, &found, &message, MPI_STATUS_IGNORE);
      MPI_Imrecv(in, kLarge, MPI_DOUBLE, &message, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  }
  MPI_Barrier(WORLD);
}

// Rank 0 sleeps for 50 ms before each broadcast, while the others poll in five ways.
static void polling(void) {
  for (int way = 0; way < 5; ++way) {
    if (rank == 0) usleep(50000);
    MPI_Request request;
    MPI_Ibcast(in, kLarge, MPI_DOUBLE, 0, WORLD, &request);
    for (int done = 0, index; !done;) {
      if (way == 0) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (way == 1) MPI_Testall(1, &request, &done, MPI_STATUSES_IGNORE);
      if (way == 2) MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
      if (way == 3) MPI_Testsome(1, &request, &done, &index, MPI_STATUSES_IGNORE);
      if (way == 4) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

// Polls between slices of work, and then until a deadline, for a message that never comes.
static void giving_up(void) {
  int found;
  for (int slice = 0; slice < 100; ++slice) {
    emu_inject_seconds(2e-5);
    MPI_Iprobe(previous, 0, WORLD, &found, MPI_STATUS_IGNORE);
  }
  for (const double end = MPI_Wtime() + 0.003; MPI_Wtime() < end;)
    MPI_Iprobe(previous, 0, WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
}

// 50 ms of this process's own CPU time.
static void spinning(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
    for (volatile int i = 0; i < 10000;) i = i + 1;
  MPI_Barrier(WORLD);
}

static void keep_first(void* first, void* second, int* count, __attribute__((unused)) MPI_Datatype* type) {
  memcpy(second, first, *count * sizeof(double));
}

static void collectives(void) {
  int counts[kMostRanks], mine[kMostRanks], same[kMostRanks], offsets[kMostRanks], bytes[kMostRanks];
  MPI_Datatype types[kMostRanks];
  MPI_Op ordered;
  MPI_Op_create(keep_first, 0, &ordered);
  for (int unit = 1; unit <= 400; unit *= 400) {
    for (int i = 0; i < size; ++i) {
      counts[i] = unit * (i + 1), mine[i] = unit * (rank + 1), same[i] = unit;
      offsets[i] = i * unit * size, bytes[i] = 8 * offsets[i], types[i] = MPI_DOUBLE;
    }
    const MPI_Datatype type = MPI_DOUBLE;
    const int root = 1, is_root = rank == root;
    work(1e-5);
    MPI_Bcast(in, 70 * unit, type, root, WORLD);
    MPI_Gather(is_root ? MPI_IN_PLACE : out, unit, type, in, unit, is_root ? type : MPI_DATATYPE_NULL, root,
               WORLD);
    MPI_Gatherv(out, mine[0], type, in, is_root ? counts : NULL, offsets, type, root, WORLD);
    MPI_Scatter(out, unit, type, is_root ? MPI_IN_PLACE : in, unit, type, root, WORLD);
    MPI_Scatterv(out, counts, offsets, type, in, mine[0], type, root, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, unit, type, WORLD);
    MPI_Allgatherv(out, mine[0], type, in, counts, offsets, type, WORLD);
    MPI_Alltoall_c(out, unit, type, in, unit, type, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 0, type, in, unit, type, WORLD);
    MPI_Alltoallv(out, counts, offsets, type, in, mine, offsets, type, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, type, in, same, offsets, type, WORLD);
    MPI_Alltoallw(out, counts, bytes, types, in, mine, bytes, types, WORLD);
    MPI_Reduce(out, in, unit, type, MPI_SUM, root, WORLD);
    // MPICH 4.0.2 crashes on a long reduction in place at any other root.
    MPI_Reduce(rank == 0 ? MPI_IN_PLACE : out, in, 70 * unit, type, MPI_SUM, 0, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 7 * unit, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
    MPI_Allreduce(out, in, 70 * unit, type, ordered, WORLD);
    MPI_Scan(out, in, unit, MPI_INT, MPI_BOR, WORLD);
    MPI_Exscan(out, in, unit, type, MPI_MAX, WORLD);
    MPI_Reduce_scatter(MPI_IN_PLACE, in, counts, type, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, unit, type, MPI_SUM, WORLD);
    MPI_Request requests[3];
    MPI_Ibarrier(WORLD, &requests[0]);
    MPI_Ialltoallv(out, counts, offsets, type, in, mine, offsets, type, WORLD, &requests[1]);
    MPI_Iallreduce(out, in + kRoom - unit, unit, type, ordered, WORLD, &requests[2]);
    work(1e-5);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  }
}

static void use_and_free(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return;
  work(1e-5);
  MPI_Allreduce(out, in, 1000, MPI_DOUBLE, MPI_SUM, comm);
  MPI_Comm_free(&comm);
}

static void communicators(void) {
  MPI_Comm comm, half, inter;
  MPI_Request request;
  MPI_Comm_idup(WORLD, &comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  use_and_free(comm);
  MPI_Comm_split(WORLD, rank ? rank % 2 : MPI_UNDEFINED, -rank, &comm);
  use_and_free(comm);
  MPI_Group world, most;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_excl(world, 1, (int[]){0}, &most);
  MPI_Comm_create(WORLD, most, &comm);
  use_and_free(comm);
  if (rank > 0) MPI_Comm_create_group(WORLD, most, 3, &comm), use_and_free(comm);

  MPI_Comm_split(WORLD, rank % 2, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 4, &inter);
  const int root = rank % 2 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  MPI_Gather(out, 9, MPI_DOUBLE, in, 9, MPI_DOUBLE, root, inter);
  MPI_Reduce(out, in, 9, MPI_DOUBLE, MPI_SUM, root, inter);
  MPI_Intercomm_merge(inter, rank % 2 == 0, &comm);
  use_and_free(comm);
  use_and_free(inter);
}

static void topologies(void) {
  MPI_Comm grid, comm;
  MPI_Cart_create(WORLD, 2, (int[]){2, size / 2}, (int[]){0, 1}, 1, &grid);
  const int counts[] = {50, 50, 50, 50}, offsets[] = {0, 50, 100, 150};
  MPI_Neighbor_alltoall(out, 500, MPI_DOUBLE, in, 500, MPI_DOUBLE, grid);
  MPI_Neighbor_allgatherv(out, 50, MPI_DOUBLE, in, counts, offsets, MPI_DOUBLE, grid);
  MPI_Cart_sub(grid, (int[]){0, 1}, &comm);
  use_and_free(comm);
  MPI_Graph_create(WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &comm);
  if (rank < 3) MPI_Neighbor_allgather(out, 5, MPI_DOUBLE, in, 5, MPI_DOUBLE, comm);
  use_and_free(comm);
  MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED, MPI_INFO_NULL,
                                 0, &comm);
  MPI_Neighbor_alltoallv(out, counts, offsets, MPI_DOUBLE, in, counts, offsets, MPI_DOUBLE, comm);
  use_and_free(comm);
}

static void by_host(void) {
  MPI_Comm comm;
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
  use_and_free(comm);
}

static void window(void) {
  MPI_Win win;
  MPI_Win_create(in, 8, 8, MPI_INFO_NULL, WORLD, &win);
  MPI_Win_free(&win);
}

static void file(void) {
  MPI_File handle;
  MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &handle);
  MPI_File_close(&handle);
}

// The others wait in MPI_Finalize by then.
static void terminated(void) {
  if (rank != 1) return;
  usleep(300000);
  raise(SIGTERM);
}

int main(int argc, char** argv) {
  emu_inject_seconds(1e-4);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  next = (rank + 1) % size, previous = (rank + size - 1) % size;
  out = calloc(kRoom, sizeof *out), in = calloc(kRoom, sizeof *in);
#define FAMILY(name) \
  if (strcmp(argv[i], #name) == 0) name()
  for (int i = 1; i < argc; ++i) {
    FAMILY(modes);
    FAMILY(persistent);
    FAMILY(wildcards);
    FAMILY(probes);
    FAMILY(polling);
    FAMILY(giving_up);
    FAMILY(spinning);
    FAMILY(collectives);
    FAMILY(communicators);
    FAMILY(topologies);
    FAMILY(by_host);
    FAMILY(window);
    FAMILY(file);
    FAMILY(terminated);
  }
  MPI_Finalize();
  emu_inject_seconds(1e-4);
  return 0;
}
