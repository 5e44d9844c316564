// Helper threads and their keys. The first argument names the case.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

#include "tests/support/check.h"

enum { kRounds = 10 };

static int rank;
static atomic_int global_rank, stop, laps, destroyed;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int turn;
static pthread_key_t key;

static pthread_t start(void* (*function)(void*), long argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, (void*)argument) == 0);
  return thread;
}

static void* read_global(void* expected) {
  CHECK(global_rank == (long)expected);
  return NULL;
}

static int return_global(void* unused) { return unused ? -1 : global_rank; }

static void* ask_mpi(void* unused) {
  int flag = 1;
  int level = 0;
  int length = 0;
  char host[MPI_MAX_PROCESSOR_NAME];
  CHECK(world_rank() == rank && world_size() > rank);
  CHECK(MPI_Is_thread_main(&flag) == MPI_SUCCESS && !flag);
  CHECK(MPI_Initialized(&flag) == MPI_SUCCESS && flag);
  CHECK(MPI_Finalized(&flag) == MPI_SUCCESS && !flag);
  CHECK(MPI_Query_thread(&level) == MPI_SUCCESS && level == MPI_THREAD_FUNNELED);
  CHECK(MPI_Get_processor_name(host, &length) == MPI_SUCCESS && length == (int)strlen(host));
  CHECK(MPI_Wtime() >= 0 && MPI_Wtick() > 0);
  return unused;
}

static void basics(void) {
  pthread_join(start(read_global, rank), NULL);
  pthread_join(start(ask_mpi, 0), NULL);
  thrd_t thread;
  int result = -1;
  CHECK(thrd_create(&thread, return_global, NULL) == thrd_success);
  CHECK(thrd_join(thread, &result) == thrd_success && result == rank);
  CHECK(MPI_Is_thread_main(&result) == MPI_SUCCESS && result);
}

static void count_destruction(void* value) { destroyed += value == &key; }

static void* use_key(void* leave_early) {
  CHECK(pthread_getspecific(key) == NULL);
  pthread_setspecific(key, &key);
  if (leave_early) pthread_exit(NULL);
  return NULL;
}

static void keys(void) {
  static tss_t many[600];
  for (long i = 0; i < 600; ++i) {
    CHECK(tss_create(&many[i], NULL) == thrd_success && tss_get(many[i]) == NULL);
    tss_set(many[i], (void*)(i + rank));
  }
  CHECK(pthread_key_create(&key, count_destruction) == 0);
  pthread_setspecific(key, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  for (long i = 0; i < 600; ++i) CHECK(tss_get(many[i]) == (void*)(i + rank));
  pthread_join(start(use_key, 0), NULL);
  pthread_join(start(use_key, 1), NULL);
  CHECK(destroyed == 2 && pthread_getspecific(key) == &rank);
  pthread_key_delete(key);
  CHECK(pthread_key_create(&key, NULL) == 0 && pthread_getspecific(key) == NULL);
}

static void* spin(void* expected) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  for (++laps; !stop;) CHECK(global_rank == (long)expected);
  return NULL;
}

static void* allocate(void* expected) {
  for (++laps; !stop;) {
    void* volatile block = malloc(5000);
    CHECK(global_rank == (long)expected);
    free(block);
  }
  return NULL;
}

static void* take_turns(void* expected) {
  pthread_mutex_lock(&mutex);
  for (int round = 0; round < kRounds; ++round) {
    while (turn != 2 * round + 1) pthread_cond_wait(&changed, &mutex);
    CHECK(global_rank == (long)expected);
    ++turn;
    pthread_cond_signal(&changed);
  }
  pthread_mutex_unlock(&mutex);
  return NULL;
}

static void* await_byte(void* descriptor) {
  struct pollfd wanted = {(int)(long)descriptor, POLLIN, 0};
  char byte = 0;
  CHECK(poll(&wanted, 1, -1) == 1);
  CHECK(read(wanted.fd, &byte, 1) == 1 && byte == rank);
  return NULL;
}

static void busy(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  const pthread_t threads[] = {start(spin, rank), start(allocate, rank), start(allocate, rank),
                               start(take_turns, rank), start(await_byte, ends[0])};
  while (laps < 3) MPI_Barrier(MPI_COMM_SELF);
  for (int round = 0; round < kRounds; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    pthread_mutex_lock(&mutex);
    ++turn;
    pthread_cond_signal(&changed);
    while (turn % 2) pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
  }
  stop = 1;
  const char byte = (char)rank;
  CHECK(write(ends[1], &byte, 1) == 1);
  for (int i = 0; i < 5; ++i) pthread_join(threads[i], NULL);
}

static int lines_in(const char* path) {
  FILE* file = fopen(path, "r");
  CHECK(file);
  int lines = 0;
  for (int c = fgetc(file); c != EOF; c = fgetc(file)) lines += c == '\n';
  fclose(file);
  return lines;
}

// The ranks run one after the other, and each leaves two threads behind.
static void abandon(void) {
  int first_mappings = lines_in("/proc/self/maps");
  if (rank > 0) MPI_Recv(&first_mappings, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  // The stacks of a rank's two threads take four.
  CHECK(lines_in("/proc/self/maps") < first_mappings + 2 * world_size());
  start(take_turns, rank);
  pthread_detach(start(take_turns, rank));
  if (rank + 1 < world_size()) MPI_Send(&first_mappings, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

static void* outlive_main(void* unused) {
  while (!stop) continue;
  printf("outlived %d\n", global_rank);
  return unused;
}

static void* call_abort(void* unused) {
  MPI_Abort(MPI_COMM_WORLD, 7);
  return unused;
}

static void* call_barrier(void* unused) {
  MPI_Barrier(MPI_COMM_WORLD);
  return unused;
}

static void huge_stack(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1UL << 60);
  pthread_create(&thread, &attributes, read_global, NULL);
}

int main(int count, char** arguments) {
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  CHECK(provided == MPI_THREAD_FUNNELED);
  global_rank = rank = world_rank();
  MPI_Barrier(MPI_COMM_WORLD);
  const char* name = arguments[1];
  if (!strcmp(name, "basics")) basics();
  if (!strcmp(name, "keys")) keys();
  if (!strcmp(name, "busy")) busy();
  if (!strcmp(name, "abandon")) abandon();
  if (!strcmp(name, "abort")) pthread_join(start(call_abort, 0), NULL);
  if (!strcmp(name, "barrier")) pthread_join(start(call_barrier, 0), NULL);
  if (!strcmp(name, "huge-stack")) huge_stack();
  // MPI_Finalize waits for all, and in that case ranks must end one after the other.
  if (strcmp(name, "abandon") != 0) MPI_Finalize();
  if (!strcmp(name, "outlive")) {
    start(outlive_main, 0);
    stop = 1;
    pthread_exit(NULL);
  }
  return 0;
}
