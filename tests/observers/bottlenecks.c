// Programs with one known bottleneck each:   bottlenecks NAME STEPS [BYTES [SECONDS]]
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "include/emu.h"
#include "tests/support/check.h"

void daxpy_(const int* count, const double* factor, const double* x, const int* x_step, double* y,
            const int* y_step);

static int rank, ranks, bytes;
static double seconds;
static char *outgoing, *incoming;
static MPI_Win window;
static volatile int* exposed;

static void shift_by(int distance) {
  MPI_Sendrecv(outgoing, bytes, MPI_CHAR, (rank + distance) % ranks, 0, incoming, bytes, MPI_CHAR,
               (rank + ranks - distance) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
static void send_to(int other) { MPI_Send(outgoing, bytes, MPI_CHAR, other, 0, MPI_COMM_WORLD); }
static void receive_from(int other) {
  MPI_Recv(incoming, bytes, MPI_CHAR, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
static void poll_until_done(MPI_Request* request) {
  for (int done = 0; !done;) MPI_Test(request, &done, MPI_STATUS_IGNORE);
}

static void ring(void) {
  emu_inject_seconds(seconds);
  shift_by(1);
}

// The last rank has `ranks` times the work of the others.
static void work_unevenly(void) { emu_inject_seconds(rank == ranks - 1 ? ranks * seconds : seconds); }
static void uneven_ring(void) {
  work_unevenly();
  shift_by(1);
}
static void uneven(void) {
  work_unevenly();
  MPI_Barrier(MPI_COMM_WORLD);  // uneven's barrier
}
static void even(void) {
  emu_inject_seconds(seconds);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void relay(void) {
  if (rank > 0) receive_from(rank - 1);
  emu_inject_seconds(seconds);
  if (rank < ranks - 1) send_to(rank + 1);
  MPI_Barrier(MPI_COMM_WORLD);
}
static void relay_after_work(void) {
  emu_inject_seconds(seconds);
  if (rank > 0) receive_from(rank - 1);
  if (rank < ranks - 1) send_to(rank + 1);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void hidden(void) {
  MPI_Request requests[2];
  MPI_Irecv(incoming, bytes, MPI_CHAR, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(outgoing, bytes, MPI_CHAR, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
  emu_inject_seconds(seconds);
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);
}

static void incast(void) {
  emu_inject_seconds(seconds);
  MPI_Request* requests = malloc(ranks * sizeof *requests);
  for (int other = 1; rank == 0 && other < ranks; ++other)
    MPI_Irecv(incoming + (size_t)other * bytes, bytes, MPI_CHAR, other, 0, MPI_COMM_WORLD, &requests[other]);
  for (int other = 1; rank == 0 && other < ranks; ++other) MPI_Wait(&requests[other], MPI_STATUS_IGNORE);
  if (rank > 0) send_to(0);
  free(requests);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void stream(void) {
  const int count = bytes / (int)sizeof(double), one = 1;
  const double factor = 1;
  daxpy_(&count, &factor, (double*)outgoing, &one, (double*)incoming, &one);
  MPI_Barrier(MPI_COMM_WORLD);
}

// In each of the following, rank 0 works and tells rank 1, which works and answers. They differ in the means.

static void take_turns(void (*tell)(int), void (*hear)(int)) {
  if (rank == 1) hear(0);
  emu_inject_seconds(seconds);
  tell(1 - rank);
  if (rank == 0) hear(1);
}
static void by_receive(void) { take_turns(send_to, receive_from); }

static void test_for(int other) {
  MPI_Request request;
  MPI_Irecv(incoming, bytes, MPI_CHAR, other, 0, MPI_COMM_WORLD, &request);
  poll_until_done(&request);
}
static void by_test(void) { take_turns(send_to, test_for); }

static void wait_for_any(int other) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL};
  int index;
  MPI_Irecv(incoming, bytes, MPI_CHAR, other, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
}
static void by_waitany(void) { take_turns(send_to, wait_for_any); }

static void probe_for(int other) {
  MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  receive_from(other);
}
static void by_probe(void) { take_turns(send_to, probe_for); }

static void doze_and_probe_for(int other) {
  for (int found = 0; !found; usleep(10)) MPI_Iprobe(other, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  receive_from(other);
}
static void by_iprobe(void) { take_turns(send_to, doze_and_probe_for); }

static void broadcast_from(int root) {
  MPI_Request request;
  MPI_Ibcast(incoming, bytes, MPI_CHAR, root, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}
static void broadcast_to(int other) { broadcast_from(1 - other); }
static void by_ibcast(void) { take_turns(broadcast_to, broadcast_from); }

static void put_flag(int other) {
  const int raised = 1;
  MPI_Put(&raised, 1, MPI_INT, other, 0, 1, MPI_INT, window);
  MPI_Win_flush(other, window);
}
static void spin_on_flag(int other) {
  (void)other;
  while (!*exposed) MPI_Win_sync(window);
  *exposed = 0;
}
static void by_put(void) { take_turns(put_flag, spin_on_flag); }

static void* receive_on_thread(void* other) {
  receive_from(*(int*)other);
  return NULL;
}
static void join_receiver(int other) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, receive_on_thread, &other) == 0 && pthread_join(thread, NULL) == 0);
}
static void by_thread(void) { take_turns(send_to, join_receiver); }

static void under_file_lock(void) {
  const int file = open("lock", O_CREAT | O_RDWR, 0600);
  CHECK(flock(file, LOCK_EX) == 0);
  emu_inject_seconds(seconds);
  close(file);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void under_window_lock(void) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  emu_inject_seconds(seconds);
  MPI_Win_unlock(0, window);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void sleepy(void) {
  usleep((useconds_t)(1e6 * seconds));
  shift_by(1);
}

static void write_file(void) {
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write(file, outgoing, bytes, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

#define STEP(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*run)(void);
} kSteps[] = {STEP(ring),
              STEP(uneven_ring),
              STEP(uneven),
              STEP(even),
              STEP(relay),
              STEP(relay_after_work),
              STEP(hidden),
              STEP(incast),
              STEP(stream),
              STEP(by_receive),
              STEP(by_test),
              STEP(by_waitany),
              STEP(by_probe),
              STEP(by_iprobe),
              STEP(by_ibcast),
              STEP(by_put),
              STEP(by_thread),
              STEP(under_file_lock),
              STEP(under_window_lock),
              STEP(sleepy),
              STEP(write_file)};

int main(int argc, char** argv) {
  void (*step)(void) = NULL;
  for (size_t i = 0; i < sizeof kSteps / sizeof *kSteps; ++i)
    if (strcmp(argv[1], kSteps[i].name) == 0) step = kSteps[i].run;
  CHECK(step);
  int level;
  MPI_Init_thread(&argc, &argv, step == by_thread ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  rank = world_rank();
  ranks = world_size();
  bytes = argc > 3 ? atoi(argv[3]) : 0;
  seconds = argc > 4 ? atof(argv[4]) : 0;
  outgoing = calloc(bytes + 1, 1);
  incoming = calloc(bytes + 1, ranks);
  const int has_window = step == by_put || step == under_window_lock;
  if (has_window) {
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&exposed, &window);
    *exposed = 0;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (step == by_put) MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  for (int left = atoi(argv[2]); left > 0; --left) step();
  if (step == by_put) MPI_Win_unlock_all(window);
  if (has_window) MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
