// Uses emu.h as a program would, and checks the outcome under emurun and under a real MPI. It is C and C++.
#include <emu.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "tests/support/host_clock.h"

static int rank;

// Times are only predictable under emurun, where each clock reading and the code around it cost a little.
#define CHECK_TOOK(start, seconds) CHECK_NEAR(MPI_Wtime() - (start), emu_is_emulated() ? (seconds) : 0, 0.9)

static int is_within(size_t offset, const size_t* ranges, size_t count) {
  for (size_t i = 0; i < count; ++i)
    if (ranges[2 * i] <= offset && offset < ranges[2 * i + 1]) return 1;
  return 0;
}

static unsigned char pattern(int owner, size_t offset) { return (unsigned char)(offset % 101 + 128 * owner); }

enum Way { kEarlySend, kSynchronousSend, kBroadcast };

// Rank 0 sends 5 bytes of every 7, from a buffer with the paper's shared ranges, to the same places at
// rank 1.
static void send_strided(enum Way way, const size_t* receiver_shares, size_t count) {
  const size_t sender_shares[] = {27, 42, 100, 200};
  unsigned char* buffer =
      (unsigned char*)(rank == 0 ? emu_partial_shared_malloc(500, sender_shares, 2)
                                 : emu_partial_shared_malloc(500, receiver_shares, count));
  for (size_t i = 0; i < 500; ++i) buffer[i] = pattern(rank, i);
  MPI_Datatype strided;
  MPI_Type_vector(71, 5, 7, MPI_BYTE, &strided);
  MPI_Type_commit(&strided);
  if (way == kBroadcast)
    MPI_Bcast(buffer, 1, strided, 0, MPI_COMM_WORLD);
  else if (rank == 0)
    (way == kEarlySend ? MPI_Send : MPI_Ssend)(buffer, 1, strided, 1, 0, MPI_COMM_WORLD);
  else
    MPI_Recv(buffer, 1, strided, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  for (size_t i = 0; rank == 1 && i < 500; ++i) {
    const int is_sent = i < 71 * 7 && i % 7 < 5;
    const int is_garbage = emu_is_emulated() && is_within(i, sender_shares, 2);
    if (emu_is_emulated() && is_within(i, receiver_shares, count)) continue;
    if (is_sent && is_garbage && way == kBroadcast) continue;  // which may pack the data on its way
    CHECK(buffer[i] == pattern(is_sent && !is_garbage ? 0 : 1, i));
  }
  MPI_Type_free(&strided);
  emu_shared_free(buffer);
}

static void share(void) {
  const size_t same[] = {27, 42, 100, 200};
  const size_t other[] = {0, 10, 10, 30, 50, 50, 150, 250, 490, 500};
  for (int way = kEarlySend; way <= kBroadcast; ++way) {
    send_strided((enum Way)way, same, 2);
    send_strided((enum Way)way, other, 5);
    send_strided((enum Way)way, NULL, 0);
  }
  emu_shared_free(NULL);
  emu_shared_free(emu_shared_malloc(0));
  free(emu_shared_malloc(1000));
  volatile size_t impossible = SIZE_MAX;
  CHECK(!emu_shared_malloc(impossible));
}

static void inject(void) {
  double start = MPI_Wtime();
  emu_inject_seconds(0);
  emu_inject_seconds(30);
  CHECK_TOOK(start, 30);
  start = MPI_Wtime();
  emu_inject_flops(0);
  emu_inject_flops(7e13);  // the default platform's dgemm does 1 Tflop/s
  CHECK_TOOK(start, 70);
}

static void sample_locally(void) {
  const double start = MPI_Wtime();
  int runs = 0;
  for (int step = 1; step <= 10; ++step)
    if (emu_sample_local("triangle", 3, step)) {
      emu_inject_seconds(100.0 * step * (rank + 1));
      ++runs;
      emu_sample_end();
    }
  CHECK(runs == (emu_is_emulated() ? 3 : 10));
  CHECK_TOOK(start, 5500 * (rank + 1));
}

// Rank 0 runs it twice, for 10 and 20 s, and rank 1 once, for 40 s. Without the first, the mean is 30 s.
static void sample_globally(void) {
  if (rank == 1) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  const double start = MPI_Wtime();
  int runs = 0;
  for (int step = 1; step <= (rank == 0 ? 2 : 5); ++step)
    if (emu_sample_global("pooled", 3, 1)) {
      emu_inject_seconds(rank == 0 ? 10 * step : 40);
      ++runs;
      emu_sample_end();
    }
  CHECK(runs == (rank == 0 ? 2 : emu_is_emulated() ? 1 : 5));
  CHECK_TOOK(start, rank == 0 ? 30 : 40 + 4 * 30);
  if (rank == 0) MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
}

static void sample_nested_until_stable(void) {
  const double start = MPI_Wtime();
  int runs = 0;
  for (int step = 0; step < 100; ++step) {
    if (!emu_sample_local("outer", EMU_UNTIL_STABLE, 1)) continue;
    for (int part = 0; part < 4; ++part)
      if (emu_sample_local("inner", 1, 1)) {
        emu_inject_seconds(25);
        emu_sample_end();
      }
    ++runs;
    emu_sample_end();
  }
  CHECK(emu_is_emulated() ? runs > 1 && runs < 50 : runs == 100);
  CHECK_TOOK(start, 100 * 4 * 25);
}

// Were the empty run a sample, nothing would be known of the cost of work.
static void sample_without_work(void) {
  const double start = MPI_Wtime();
  for (int work = 0; work < 3; ++work)
    if (emu_sample_local("empty at first", 1, work)) {
      emu_inject_seconds(10 * work);
      emu_sample_end();
    }
  CHECK_TOOK(start, 30);
}

static void* ask(void* answer) {
  *(int*)answer = emu_is_emulated();
  return NULL;
}

static void ask_elsewhere(void) {
  int answer = -1;
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, ask, &answer) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(answer == emu_is_emulated());
  const pid_t child = fork();
  if (child == 0) _exit(emu_is_emulated());
  CHECK(waitpid(child, &answer, 0) == child && answer == 0);
}

// The host's own count, which emurun does not replace.
static double host_cpu_seconds(void) {
  struct timespec time;
  read_host_clock(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void time_real_work(void) {
  const double start = MPI_Wtime();
  for (int step = 0; step < 4; ++step)
    if (emu_sample_global("spin", 2, 1)) {
      const double end = host_cpu_seconds() + 0.05;
      while (host_cpu_seconds() < end) continue;
      emu_sample_end();
    }
  printf("%d %.9g\n", rank, MPI_Wtime() - start);
}

static void time_flops(double flops) {
  const double start = MPI_Wtime();
  emu_inject_flops(flops);
  printf("%d %.9g\n", rank, MPI_Wtime() - start);
}

// Nothing is freed, so that all ranks hold their memory together when the run ends.
static void take_much_memory(size_t written) {
  const size_t size = (size_t)8 << 30;
  const size_t all_but_the_ends[] = {8, size - 8};
  char* whole = (char*)emu_shared_malloc(size);
  long* part = (long*)emu_partial_shared_malloc(size, all_but_the_ends, 1);
  const size_t last = size / sizeof(long) - 1;
  memset(whole, rank, written);
  part[0] = part[last] = rank;
  memset(part + 1, 0xff, written);
  if (rank % 2 == 0)
    MPI_Send(part, 1 << 30, MPI_LONG, rank + 1, 0, MPI_COMM_WORLD);
  else
    MPI_Recv(part, 1 << 30, MPI_LONG, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(part[0] == rank - rank % 2 && part[last] == part[0]);
}

static void* inject_on_thread(void* unused) {
  emu_inject_seconds(1);
  return unused;
}

static void make_mistake(const char* name, char** values) {
  if (!strcmp(name, "ranges")) {
    size_t ranges[4];
    for (int i = 0; i < 4; ++i) ranges[i] = strtoul(values[i], NULL, 10);
    emu_shared_free(emu_partial_shared_malloc(500, ranges, 2));
  } else if (!strcmp(name, "no-ranges")) {
    emu_shared_free(emu_partial_shared_malloc(500, NULL, 2));
  } else if (!strcmp(name, "foreign")) {
    emu_shared_free(malloc(1));
  } else if (!strcmp(name, "seconds")) {
    emu_inject_seconds(strtod(values[0], NULL));
  } else if (!strcmp(name, "sample")) {
    if (emu_sample_local(*values[0] ? values[0] : NULL, atoi(values[1]), strtod(values[2], NULL)))
      emu_sample_end();
  } else if (!strcmp(name, "mismatch")) {
    if (emu_sample_local("twice", 1, 1)) emu_sample_end();
    if (emu_sample_global("twice", 1, 1)) emu_sample_end();
  } else if (!strcmp(name, "end")) {
    emu_sample_end();
  } else if (!strcmp(name, "leave")) {
    for (int step = 0; step < atoi(values[0]); ++step) emu_sample_local("left", 5, 1);
  } else if (!strcmp(name, "exit")) {
    if (emu_sample_local("last", 1, 1)) exit(0);
  } else if (!strcmp(name, "mpi")) {
    if (emu_sample_global("talks", 1, 1)) {
      MPI_Barrier(MPI_COMM_WORLD);
      emu_sample_end();
    }
  } else if (!strcmp(name, "thread")) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, inject_on_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  } else {
    CHECK(!strcmp(name, "future"));
    emu_detail_find()->serves(EMU_VERSION + 1);
  }
}

int main(int count, char** arguments) {
  const int emulated_before_init = emu_is_emulated();
  CHECK(!dlerror());
  MPI_Init(NULL, NULL);
  rank = world_rank();
  if (count == 1) {
    share();
    inject();
    sample_locally();
    sample_globally();
    sample_nested_until_stable();
    sample_without_work();
    ask_elsewhere();
    if (rank == 0) puts(emulated_before_init ? "emulated" : "real");
  } else if (!strcmp(arguments[1], "work")) {
    time_real_work();
  } else if (!strcmp(arguments[1], "flops")) {
    time_flops(strtod(arguments[2], NULL));
  } else if (!strcmp(arguments[1], "memory")) {
    take_much_memory(strtoul(arguments[2], NULL, 10));
  } else {
    make_mistake(arguments[1], arguments + 2);
  }
  MPI_Finalize();
  return 0;
}
