/* Short scenes whose timelines follow from arithmetic. The first argument names one. */
#include <cblas.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emu.h"

enum { kOrder = 200 };

static int rank, ranks;
static char data[2][8000];
static double a[kOrder * kOrder], b[kOrder * kOrder], c[kOrder * kOrder];

__attribute__((noinline)) static void receive_from(int sender, int size) {
  MPI_Recv(data[0], size, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  __asm__ volatile(""); /* a tail call would leave no call site */
}

static void send_after(double seconds, int receiver, int size) {
  emu_inject_seconds(seconds);
  MPI_Send(data[0], size, MPI_BYTE, receiver, 0, MPI_COMM_WORLD);
}

static MPI_Request post(int sender, int size) {
  MPI_Request request;
  MPI_Irecv(data[sender % 2], size, MPI_BYTE, sender, 0, MPI_COMM_WORLD, &request);
  return request;
}

static void multiply(void) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kOrder, kOrder, kOrder, 1, a, kOrder, b, kOrder, 0,
              c, kOrder);
}

static void late(void) { rank == 0 ? send_after(10, 1, 3000) : receive_from(0, 3000); }

static void polled(void) {
  if (rank == 0) return send_after(10, 1, 3000);
  MPI_Request request = post(0, 3000);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void polled_with_work(void) {
  if (rank == 0) return send_after(10, 1, 3000);
  MPI_Request request = post(0, 3000);
  for (int done = 0; !done; emu_inject_seconds(0.001)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void timed_polls(void) {
  if (rank == 0) return send_after(10, 1, 3000);
  for (int found = 0; !found && MPI_Wtime() < 100;)
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  receive_from(0, 3000);
}

static void timed_tests(void) {
  if (rank == 0) return send_after(10, 1, 3000);
  MPI_Request request = post(0, 3000);
  for (int done = 0; !done && MPI_Wtime() < 100;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

/* Rank 2's message travels while rank 0 waits for rank 1's, which is late. */
static void overlapped(int together) {
  if (rank != 0) return send_after(rank == 1 ? 10 : 0, 0, rank == 1 ? 1000 : 3000);
  MPI_Request requests[] = {post(1, 1000), post(2, 3000)};
  MPI_Status statuses[2];
  if (!together) MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Waitall(2, requests, statuses);
}
static void awaited_together(void) { overlapped(1); }
static void awaited_apart(void) { overlapped(0); }

static void two_flows(void) {
  if (rank != 0) return send_after(0, 0, 3000);
  MPI_Request requests[] = {post(1, 3000), post(2, 3000)};
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);
}

/* Beside two_flows, pairs of ranks keep their own links busier, and meet nobody. */
static void brief_jam(void) {
  if (rank < 3) return two_flows();
  for (int i = 0; i < 3; ++i) rank % 2 == 1 ? send_after(0, rank + 1, 3000) : receive_from(rank - 1, 3000);
}

static void kernels(void) {
  emu_inject_seconds(1);
  multiply();
  sleep(2);
  multiply();
}

static void put(void) {
  MPI_Win window;
  MPI_Win_create(data[0], sizeof data[0], 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  if (rank == 0) MPI_Put(data[1], 5000, MPI_BYTE, 1, 0, 5000, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

static void deadlock(void) {
  emu_inject_seconds(3 * rank);
  receive_from(1 - rank, 1);
}

static void aborted(void) {
  if (rank == 1) return receive_from(0, 1);
  emu_inject_seconds(3);
  MPI_Abort(MPI_COMM_WORLD, 7);
}

static int rounds = 3;

static void mixed(void) {
  char* out = calloc(2 * ranks, 200);
  for (int round = 0; round < rounds; ++round) {
    MPI_Request request;
    emu_inject_seconds(1 + (rank + round) % 3);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Alltoall(out, 200, MPI_BYTE, out + ranks * 200, 200, MPI_BYTE, MPI_COMM_WORLD);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  free(out);
}

static void ring(void) {
  for (int round = 0; round < rounds; ++round)
    MPI_Sendrecv(data[0], 8, MPI_BYTE, (rank + 1) % ranks, 0, data[1], 8, MPI_BYTE,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 never waits for the world, so all its states are known before any of rank 1's. */
static void ahead(void) {
  for (int round = 0; round < rounds; ++round) {
    emu_inject_seconds(1);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  }
}

static void questions(void) {
  for (int round = 0; round < rounds; ++round) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

#define SCENE(name) \
  if (strcmp(argv[1], #name) == 0) scene = name

int main(int argc, char** argv) {
  void (*scene)(void) = abort;
  SCENE(late);
  SCENE(polled);
  SCENE(polled_with_work);
  SCENE(timed_polls);
  SCENE(timed_tests);
  SCENE(awaited_together);
  SCENE(awaited_apart);
  SCENE(two_flows);
  SCENE(brief_jam);
  SCENE(kernels);
  SCENE(put);
  SCENE(deadlock);
  SCENE(aborted);
  SCENE(mixed);
  SCENE(ring);
  SCENE(ahead);
  SCENE(questions);
  if (argc > 2) rounds = atoi(argv[2]);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  scene();
  MPI_Finalize();
  return 0;
}
