// Send modes, ordering, wildcards, probes and requests, on 3 ranks or more.
#include "tests/support/check.h"

enum { kLarge = 100000 };

static int outgoing[kLarge];
static int incoming[kLarge];

static void every_mode_delivers_globals(int rank, int size) {
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  int room = (int)sizeof outgoing + MPI_BSEND_OVERHEAD;
  void* attached = malloc(room);
  MPI_Buffer_attach(attached, room);
  int (*const senders[])(const void*, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Ssend,
                                                                                MPI_Rsend, MPI_Bsend};
  for (int mode = 0; mode < 4; ++mode) {
    for (int count = 1; count <= kLarge; count *= 10) {
      for (int i = 0; i < count; ++i) outgoing[i] = rank * 1000 + mode + i;
      MPI_Request request;
      MPI_Irecv(incoming, kLarge, MPI_INT, previous, mode, MPI_COMM_WORLD, &request);
      MPI_Barrier(MPI_COMM_WORLD);
      senders[mode](outgoing, count, MPI_INT, next, mode, MPI_COMM_WORLD);
      MPI_Status status;
      MPI_Wait(&request, &status);
      int received = 0;
      MPI_Get_count(&status, MPI_INT, &received);
      CHECK(received == count && status.MPI_SOURCE == previous && status.MPI_TAG == mode);
      for (int i = 0; i < count; ++i) CHECK(incoming[i] == previous * 1000 + mode + i);
    }
  }
  MPI_Buffer_detach(&attached, &room);
  free(attached);
}

static void a_short_message_does_not_overtake_a_long_one(int rank) {
  if (rank == 1) {
    MPI_Request requests[2];
    MPI_Isend(outgoing, kLarge, MPI_INT, 0, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(outgoing, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[1]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
  }
  for (int tag = 1; rank == 0 && tag <= 2; ++tag) {
    MPI_Status status;
    MPI_Recv(incoming, kLarge, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    CHECK(status.MPI_TAG == tag && status.MPI_SOURCE == 1);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

static void probes_announce_what_is_then_received(int rank, int size) {
  if (rank != 0) MPI_Send(outgoing, rank, MPI_INT, 0, 10 + rank, MPI_COMM_WORLD);
  int sources = 0;
  for (int i = 1; rank == 0 && i < size; ++i) {
    MPI_Status status;
    int found = i % 2;
    if (found) MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    while (!found) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
    int count = 0;
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == status.MPI_SOURCE && status.MPI_TAG == 10 + count);
    MPI_Recv(incoming, count, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sources += count;
  }
  CHECK(rank != 0 || sources == size * (size - 1) / 2);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void a_synchronous_send_waits_for_its_receive(int rank) {
  MPI_Request request = MPI_REQUEST_NULL;
  int done = 0;
  if (rank == 0) {
    MPI_Issend(outgoing, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    for (int i = 0; i < 10; ++i) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(incoming, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  int index = 0;
  MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
  CHECK(index == (rank == 0 ? 0 : MPI_UNDEFINED) && request == MPI_REQUEST_NULL);
}

static void derived_types_pick_and_place(int rank) {
  MPI_Datatype column;
  MPI_Datatype scattered;
  MPI_Type_vector(6, 1, 10, MPI_INT, &column);
  MPI_Type_indexed(2, (int[]){4, 2}, (int[]){20, 3}, MPI_INT, &scattered);
  MPI_Type_commit(&column);
  MPI_Type_commit(&scattered);
  for (int i = 0; i < 60; ++i) outgoing[i] = i, incoming[i] = -1;
  if (rank == 0) MPI_Send(outgoing + 2, 1, column, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) {
    MPI_Recv(incoming, 1, scattered, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(incoming[20] == 2 && incoming[23] == 32 && incoming[3] == 42 && incoming[4] == 52);
    CHECK(incoming[2] == -1 && incoming[5] == -1 && incoming[24] == -1);
  }
  MPI_Type_free(&column);
  MPI_Type_free(&scattered);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  every_mode_delivers_globals(rank, world_size());
  MPI_Barrier(MPI_COMM_WORLD);
  a_short_message_does_not_overtake_a_long_one(rank);
  probes_announce_what_is_then_received(rank, world_size());
  a_synchronous_send_waits_for_its_receive(rank);
  derived_types_pick_and_place(rank);
  MPI_Finalize();
  return 0;
}
