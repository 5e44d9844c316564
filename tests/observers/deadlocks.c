// Programs that cannot go on, and a few that only look so. The tests find lines by their comments.
#include <string.h>
#include <unistd.h>

#include "tests/support/check.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static const char* name;
static int rank, size, left, right;
static char bytes[1 << 17];
int own_global;

static int is(const char* wanted) { return strcmp(name, wanted) == 0; }

static void receive(int from, int tag, MPI_Comm comm) {
  MPI_Recv(bytes, 1, MPI_CHAR, from, tag, comm, IGNORE);  // receive
}

static int probe(void) {
  int found = 0;
  MPI_Iprobe(left, 4, WORLD, &found, IGNORE);  // iprobe
  return found;
}

// Rank 17 sends with the wrong tag, once.
static void halo(void) {
  for (int step = 0; step < 5; ++step) {
    MPI_Request requests[2];
    MPI_Irecv(bytes, 1, MPI_CHAR, left, step, WORLD, &requests[0]);
    MPI_Isend(bytes + 1, 1, MPI_CHAR, right, rank == 17 && step == 1 ? 99 : step, WORLD, &requests[1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});  // halo
  }
  MPI_Barrier(WORLD);  // after halo
}

#define PLACE(n) \
  if (rank % 40 == (n)) MPI_Recv(bytes + (n), 1, MPI_CHAR, peer, rank, WORLD, IGNORE), ++own_global

// Twenty-one places and irregular peers, which all lead to the last rank.
static void scattered(void) {
  const int peer =
      rank + 1 + (int)((unsigned)rank * 2654435761U % (unsigned)(size - rank - 1 + (rank == size - 1)));
  if (rank == size - 1) MPI_Ssend(bytes, 1, MPI_CHAR, rank, 0, WORLD);  // last
  // clang-format off
  PLACE(0); PLACE(1); PLACE(2); PLACE(3); PLACE(4); PLACE(5); PLACE(6); PLACE(7); PLACE(8); PLACE(9);
  PLACE(10); PLACE(11); PLACE(12); PLACE(13); PLACE(14); PLACE(15); PLACE(16); PLACE(17); PLACE(18); PLACE(19);
  // clang-format on
  receive(peer, rank, WORLD);
}

static void collectives(void) {
  MPI_Comm comm;
  MPI_Request request;
  if (is("barrier")) {
    if (rank == 5) receive(6, 0, WORLD);
    MPI_Barrier(WORLD);  // barrier
  }
  if (is("ibarrier") && rank != 2) {
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, IGNORE);
  }
  if (is("dup") && rank != 2) MPI_Comm_dup(WORLD, &comm);
  if (is("inter")) {
    MPI_Comm_split(WORLD, rank % 2, rank, &comm);
    MPI_Intercomm_create(comm, 0, WORLD, 1 - rank % 2, 5, &comm);
    if (rank != 3) MPI_Barrier(comm);
  }
  if (is("rows")) {
    MPI_Comm_split(WORLD, rank / 4, -rank, &comm);
    MPI_Comm_set_name(comm, "row");
    if (rank == 5) receive(0, 3, comm);
    MPI_Allreduce(MPI_IN_PLACE, &own_global, 1, MPI_INT, MPI_SUM, comm);
  }
}

static void windows(void) {
  MPI_Win window;
  MPI_Win_create(bytes, 8, 1, MPI_INFO_NULL, WORLD, &window);
  if (is("win-fence") && rank != 1) MPI_Win_fence(0, window);
  if (is("win-lock")) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);  // lock
    MPI_Barrier(WORLD);
  }
}

static void polling(void) {
  MPI_Request request;
  int done = 0;
  __attribute__((unused)) volatile long count = 0;
  if (is("poll-probe"))
    while (!probe()) continue;
  if (is("poll-mixed") && rank > 0) receive(0, 2, WORLD);
  MPI_Irecv(bytes, 1, MPI_CHAR, left, 4, WORLD, &request);
  while (!done) {
    MPI_Test(&request, &done, IGNORE);  // test
    if (is("poll-count") || is("poll-count-sleep")) ++count;
    if (is("poll-sleep") || is("poll-count-sleep")) usleep(1000);
    if (is("poll-clock") || is("poll-mixed")) MPI_Wtime();
  }
}

static int test(MPI_Request* request) {
  int done = 0;
  MPI_Test(request, &done, IGNORE);
  return done;
}

static void patient(void) {
  MPI_Request request;
  MPI_Irecv(bytes, 1, MPI_CHAR, left, 4, WORLD, &request);
  if (is("until-deadline"))
    while (!test(&request) && MPI_Wtime() < 86400) continue;
  if (is("until-count"))
    for (int i = 0; i < 500000; ++i) test(&request);
  // Beyond any deadline, but rank 0 has stopped polling.
  if (is("until-woken") && rank == 0) {
    for (int i = 0; i < 2000; ++i) test(&request);
    sleep(100000000);
  }
  if (is("until-woken") && rank != 0)
    while (!test(&request)) MPI_Wtime();
  MPI_Send(bytes + 1, 1, MPI_CHAR, right, 4, WORLD);
  MPI_Wait(&request, IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  name = argv[1];
  rank = world_rank();
  size = world_size();
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  own_global = 100 + rank;
  if (is("exchange")) {
    MPI_Send(bytes, atoi(argv[2]), MPI_CHAR, right, 7, WORLD);  // send
    MPI_Recv(bytes, atoi(argv[2]), MPI_CHAR, left, 7, WORLD, IGNORE);
  }
  if (is("ring")) receive(left, rank == 17 ? 8 : 7, WORLD);
  if (is("ended") && rank == 2) return 0;
  if (is("ended")) receive(2, MPI_ANY_TAG, WORLD);
  if (is("any") && rank == 0) receive(MPI_ANY_SOURCE, 1, WORLD);
  if (is("probe")) {
    MPI_Send(bytes, 1, MPI_CHAR, right, 5, WORLD);
    MPI_Probe(left, 6, WORLD, IGNORE);  // probe
  }
  if (is("sendrecv"))
    MPI_Sendrecv(bytes, 1, MPI_CHAR, right, 1, bytes + 1, 1, MPI_CHAR, left, 2, WORLD, IGNORE);
  if (is("waitany")) {
    MPI_Request requests[2];
    for (int i = 0; i < 2; ++i) MPI_Irecv(bytes + i, 1, MPI_CHAR, left, 3, WORLD, &requests[i]);
    MPI_Waitany(2, requests, &(int){0}, IGNORE);
  }
  if (is("halo")) halo();
  if (is("scattered")) scattered();
  collectives();
  if (strncmp(name, "win-", 4) == 0) windows();
  if (strncmp(name, "poll-", 5) == 0) polling();
  if (strncmp(name, "until-", 6) == 0) patient();
  MPI_Finalize();  // finalize
}
