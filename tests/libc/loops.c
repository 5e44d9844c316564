// Loops that poll, bursts of work and crashes. The argument names the case.
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "tests/support/host_clock.h"

static const char* name;
static int global_count;
static __thread int thread_count;

static int is(const char* wanted) { return strcmp(name, wanted) == 0; }

static int probe(void) {
  int found = 0;
  MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return found;
}

static int test(MPI_Request* request) {
  int done = 0;
  MPI_Test(request, &done, MPI_STATUS_IGNORE);
  return done;
}

static void poll_for_late_message(void) {
  if (world_rank() == 0) {
    sleep(1);
    for (int rank = 1; rank < world_size(); ++rank)
      for (int tag = 0; tag < 3; ++tag) MPI_Send(NULL, 0, MPI_INT, rank, tag, MPI_COMM_WORLD);
    return;
  }
  MPI_Request requests[3];
  int index = 0;
  int done = 0;
  long polls = 0;
  while (is("probe") && !probe()) continue;
  for (int tag = 0; tag < 3; ++tag) MPI_Irecv(NULL, 0, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
  if (is("test"))
    while (!test(requests)) continue;
  if (is("any"))
    while (!done) MPI_Testany(3, requests, &index, &done, MPI_STATUS_IGNORE);
  if (is("turns"))
    while (!test(&requests[index])) index = (index + 1) % 3;
  if (is("usleep"))
    while (!test(requests)) usleep(1);
  if (is("timeout"))
    while (!test(requests)) CHECK(MPI_Wtime() < 2);
  if (is("count"))
    while (!test(requests)) ++polls;
  CHECK_NEAR(MPI_Wtime(), 1.005, 0.005);
  CHECK(polls > 0 || !is("count"));
  MPI_Waitall(3, requests, (MPI_Status[3]){0});
}

struct link {
  struct link* next;
  int count;
};

__attribute__((noinline)) static int count_at_end_of(struct link* chain) {
  while (chain->next) chain = chain->next;
  return ++chain->count;
}

// Each of the 80,000 probes costs 100 ns.
static void count_in_vain(void) {
  struct link* chain = NULL;
  for (int i = 0; i < 100; ++i) {
    struct link* link = calloc(1, 4096);
    link->next = chain;
    chain = link;
  }
  volatile int* mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  FILE* file = tmpfile();
  for (int count = 0; count < 10000; ++count) probe();
  for (volatile int count = 0; count < 10000; ++count) probe();
  for (global_count = 0; global_count < 10000; ++global_count) probe();
  for (; *mapped < 10000; ++*mapped) probe();
  for (thread_count = 0; thread_count < 10000; ++thread_count) probe();
  for (double sum = 0; sum < 5000; sum += 0.5) probe();
  while (lseek(fileno(file), 1, SEEK_CUR) <= 10000) probe();
  while (count_at_end_of(chain) <= 10000) probe();
  CHECK_NEAR(MPI_Wtime(), 8e-3, 1e-7);
}

// A reading costs 10 ns. The second loop counts only those that differ.
static void count_readings(void) {
  const double start = MPI_Wtime();
  for (int count = 0; count < 50000; ++count) MPI_Wtime();
  double last = 0;
  for (int count = 0; count < 50000;) {
    const double now = MPI_Wtime();
    count += now != last;
    last = now;
  }
  CHECK_NEAR(last - start, 1e-3, 1e-9);
}

// Each would take days if it ran turn by turn.
static void wait_for_deadlines(void) {
  while (MPI_Wtime() < 1e5) continue;
  CHECK_NEAR(MPI_Wtime(), 1e5 + 50, 51);
  struct timespec now;
  do clock_gettime(CLOCK_MONOTONIC, &now);
  while (now.tv_sec < 200000);
  CHECK_NEAR(MPI_Wtime(), 2e5 + 50, 51);
  // The earlier waits must not coarsen this one.
  const double start = MPI_Wtime();
  while (MPI_Wtime() < start + 1e-3) probe();
  CHECK_NEAR(MPI_Wtime() - start, 1e-3, 2e-6);
}

static void wait_for_file(void) {
  if (world_rank() == 0) {
    sleep(1000);
    fclose(fopen("ready", "w"));
  }
  while (access("ready", F_OK) != 0) sched_yield();
  CHECK_NEAR(MPI_Wtime(), 1000.5, 0.501);
}

static double host_cpu_time(void) {
  struct timespec time;
  read_host_clock(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// About half a microsecond of dependent multiplications.
static void burst(void) {
  unsigned long value = 3;
  for (int i = 0; i < 500; ++i) __asm__ volatile("imul %0, %0" : "+r"(value));
}

// On a platform whose cores are half as fast as the host's. The reference is taken in turns, for a host
// whose speed varies.
static void measure_bursts(void) {
  double reference = 0;
  double charged = 0;
  for (int turn = 0; turn < 100; ++turn) {
    reference -= host_cpu_time();
    for (int i = 0; i < 10000; ++i) burst();
    reference += host_cpu_time();
    charged -= MPI_Wtime();
    for (int i = 0; i < 10000; ++i) {
      burst();
      probe();
    }
    charged += MPI_Wtime() - 10000 * 1e-7;
  }
  printf("%g\n", charged / reference);
}

// The wait lasts a second of a core that is 20 times slower than the host's. If no time was skipped, the
// CPU time of the work done meanwhile accounts for it.
static void work_between_polls(const char* call) {
  if (world_rank() == 0) {
    sleep(1);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  const int probing = strcmp(call, "probe") == 0;
  if (!probing) MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  const double start = MPI_Wtime();
  double worked = 0;
  for (int done = 0, index = 0; !done;) {
    worked -= host_cpu_time();
    for (int i = 0; i < 100; ++i) burst();
    worked += host_cpu_time();
    if (strcmp(call, "any") == 0)
      MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
    else
      done = probing ? probe() : test(&request);
  }
  CHECK_NEAR(MPI_Wtime(), 1.1, 0.1);
  printf("%g\n", 20 * worked / (MPI_Wtime() - start));
  if (probing) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int recurse(int depth) {  // NOLINT(misc-no-recursion)
  volatile char frame[256] = {0};
  return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

__attribute__((noinline)) static void use_large_array(void) {
  volatile char array[6 << 20];
  for (size_t i = 0; i < sizeof array; i += 512) array[i] = (char)world_rank();
  MPI_Barrier(MPI_COMM_WORLD);
  for (size_t i = 0; i < sizeof array; i += 512) CHECK(array[i] == world_rank());
}

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  name = arguments[1];
  if (is("vain")) {
    count_in_vain();
  } else if (is("readings")) {
    count_readings();
  } else if (is("deadlines")) {
    wait_for_deadlines();
  } else if (is("file")) {
    wait_for_file();
  } else if (is("forever")) {
    while (!probe()) continue;
  } else if (is("bursts")) {
    measure_bursts();
  } else if (is("work")) {
    work_between_polls(arguments[2]);
  } else if (is("array")) {
    use_large_array();
  } else if (is("recursion")) {
    if (world_rank() == 3) recurse(0);
  } else if (is("fault")) {
    sleep(2);
    if (world_rank() == 1) {
      printf("last words");
      *(volatile char*)arguments[count] = 0;
    }
  } else {
    poll_for_late_message();
  }
  MPI_Finalize();
}
