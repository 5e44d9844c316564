// What partitioned messages carry, and how they are matched. Each rank sends to the next.
// With an argument, it also makes the calls that MPICH treats otherwise than the standard, and mistakes.
#include "tests/support/check.h"

enum { kLong = 60000, kTag = 5 };

static int rank, next, previous;
static int outgoing[kLong], incoming[2 * kLong];

static int class_of(int code) {
  int error_class = 0;
  MPI_Error_class(code, &error_class);
  return error_class;
}

static void free_all(int count, MPI_Request* requests) {
  for (int i = 0; i < count; ++i) MPI_Request_free(&requests[i]);
}

static int has_arrived(MPI_Request request, int partition) {
  int flag = 0;
  MPI_Parrived(request, partition, &flag);
  return flag;
}

// Six partitions become four, with a gap after each element.
static void send_rounds(int length, MPI_Comm original) {
  MPI_Comm comm;
  MPI_Comm_dup(original, &comm);
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  MPI_Request both[2];
  MPI_Psend_init(outgoing, 6, length / 6, MPI_INT, next, kTag, comm, MPI_INFO_NULL, &both[0]);
  MPI_Precv_init(incoming, 4, length / 4, spaced, previous, kTag, comm, MPI_INFO_NULL, &both[1]);
  MPI_Type_free(&spaced);

  for (int round = 0; round < 3; ++round) {
    MPI_Barrier(comm);
    MPI_Startall(2, both);
    for (int i = 0; i < length; ++i) outgoing[i] = i < length / 6 ? -1 : rank + round + i;
    MPI_Pready_range(3, 4, both[0]);
    MPI_Pready_list(3, (int[]){5, 1, 2}, both[0]);
    CHECK(!has_arrived(both[1], 0));
    MPI_Barrier(comm);
    for (int i = 0; i < length / 6; ++i) outgoing[i] = rank + round + i;
    MPI_Pready(0, both[0]);
    while (!has_arrived(both[1], 0)) continue;
    CHECK(incoming[0] == previous + round && incoming[length / 2 - 2] == previous + round + length / 4 - 1);
    while (!has_arrived(both[1], 3)) continue;
    CHECK(incoming[2 * length - 2] == previous + round + length - 1);

    MPI_Status statuses[2];
    MPI_Waitall(2, both, statuses);
    int count = 0;
    MPI_Get_count(&statuses[1], MPI_INT, &count);
    CHECK(count == length && statuses[1].MPI_SOURCE == previous && statuses[1].MPI_TAG == kTag);
    for (int i = 0; i < 2 * length; ++i) CHECK(incoming[i] == (i % 2 ? 0 : previous + round + i / 2));
  }
  free_all(2, both);
  MPI_Comm_free(&comm);
}

// The order of making decides, not that of starting. An ordinary receive gets none of them.
static void match_in_order(void) {
  MPI_Request requests[5];
  int values[] = {10, 20, 30}, got[3] = {0};
  MPI_Irecv(&got[2], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[4]);
  for (int i = 0; i < 2; ++i) {
    MPI_Psend_init(&values[i], 1, 1, MPI_INT, next, kTag, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    MPI_Precv_init(&got[i], 1, 1, MPI_INT, previous, kTag, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[2 + i]);
  }
  MPI_Startall(2, &requests[2]);
  for (int i = 1; i >= 0; --i) {
    MPI_Start(&requests[i]);
    MPI_Pready(0, requests[i]);
    MPI_Wait(&requests[2 + i], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
  MPI_Send(&values[2], 1, MPI_INT, next, kTag, MPI_COMM_WORLD);
  MPI_Wait(&requests[4], MPI_STATUS_IGNORE);
  CHECK(got[0] == 10 && got[1] == 20 && got[2] == 30);
  free_all(4, requests);
}

static void make_pair(int sent, int received, int to, int from, MPI_Request* both) {
  MPI_Psend_init(outgoing, sent, 1, MPI_INT, to, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &both[0]);
  MPI_Precv_init(incoming, received, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &both[1]);
}

static void send_nothing(void) {
  MPI_Request both[2];
  MPI_Status statuses[2];
  make_pair(2, 2, MPI_PROC_NULL, MPI_PROC_NULL, both);
  MPI_Startall(2, both);
  MPI_Pready_range(0, 1, both[0]);
  MPI_Waitall(2, both, statuses);
  CHECK(statuses[1].MPI_SOURCE == MPI_PROC_NULL);
  free_all(2, both);

  make_pair(0, 0, next, previous, both);
  CHECK(has_arrived(MPI_REQUEST_NULL, 0));
  MPI_Startall(2, both);
  MPI_Waitall(2, both, statuses);
  CHECK(statuses[1].MPI_SOURCE == previous);
  free_all(2, both);
}

static void make_mistakes(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Request both[2];
  CHECK(class_of(MPI_Precv_init(incoming, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                                both)) == MPI_ERR_RANK);
  make_pair(2, 3, next, previous, both);
  CHECK(has_arrived(both[1], 0));  // as it is not active
  CHECK(class_of(MPI_Pready(0, both[0])) == MPI_ERR_REQUEST);
  MPI_Startall(2, both);
  int flag = 0;
  CHECK(class_of(MPI_Pready(0, both[1])) == MPI_ERR_REQUEST);
  CHECK(class_of(MPI_Parrived(both[0], 0, &flag)) == MPI_ERR_REQUEST);
  CHECK(MPI_Parrived(both[1], 3, &flag) != MPI_SUCCESS);
  CHECK(MPI_Pready_list(2, (int[]){0, 2}, both[0]) != MPI_SUCCESS);
  CHECK(MPI_Pready_range(1, 0, both[0]) != MPI_SUCCESS);
  CHECK(MPI_Pready(0, both[0]) == MPI_SUCCESS);
  CHECK(MPI_Pready(0, both[0]) != MPI_SUCCESS);
  CHECK(MPI_Pready(1, both[0]) == MPI_SUCCESS);
  CHECK(MPI_Wait(&both[0], MPI_STATUS_IGNORE) == MPI_SUCCESS);
  CHECK(class_of(MPI_Wait(&both[1], MPI_STATUS_IGNORE)) == MPI_ERR_OTHER);  // the sizes differ
  free_all(2, both);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = world_rank();
  next = (rank + 1) % world_size();
  previous = (rank + world_size() - 1) % world_size();
  send_rounds(12, MPI_COMM_WORLD);
  send_rounds(kLong, MPI_COMM_WORLD);
  match_in_order();
  if (argc > 1) {
    send_nothing();
    make_mistakes();
  }
  MPI_Finalize();
}
