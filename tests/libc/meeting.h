// For programs in which ranks meet outside MPI. Their first argument is the pace:
//   real     under a real MPI, where only the order of events is certain
//   sleep    under `emurun --compute ignore`, where work is a sleep and times follow from arithmetic
//   compute  under emurun, where work is measured
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/check.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static enum { kReal, kSleep, kCompute } pace;
static int rank, size;
static double work_time = 0.1;

static inline void start(int* argc, char*** argv) {
  int provided = 0;
  MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
  rank = world_rank();
  size = world_size();
  CHECK(*argc > 2);
  pace = strcmp((*argv)[1], "real") == 0 ? kReal : strcmp((*argv)[1], "sleep") == 0 ? kSleep : kCompute;
  if (pace == kReal) work_time = 0.02;
}

static inline void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static inline double host_clock(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// MPICH counts from each process's own start.
static inline double now(void) { return pace == kReal ? host_clock() : MPI_Wtime(); }

static inline struct timespec deadline_in(double seconds) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  const long nanoseconds = time.tv_nsec + (long)(1e9 * seconds);
  return (struct timespec){time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static inline void work(void) {
  if (pace != kCompute) {
    usleep((useconds_t)(1e6 * work_time + 0.5));
    return;
  }
  for (volatile long turn = 0; turn < 10000000;) turn = turn + 1;
}

// A wait that was due to end at `due` has ended at `ended`. One that polls may be late by 1% of its length.
// Measured bursts include what a loaded host does to the calls themselves.
static inline void check_end_at(double ended, double due, double polled, const char* file, int line) {
  check_at(ended >= due - 1e-6, "the wait lasts until it is due", file, line);
  const double margin = (pace == kSleep ? 2e-5 : 3e-3) + 0.01 * polled;
  if (pace != kReal) check_near_at(ended - due, 0, margin, "the delay", file, line);
}

#define CHECK_END(ended, due, polled) check_end_at(ended, due, polled, __FILE__, __LINE__)

// The same on all ranks, and different in each run and at each call.
static inline int unique_number(void) {
  static int calls = 0;
  int number = 0;
  if (rank == 0) {
    char pid[16] = "";
    CHECK(readlink("/proc/self", pid, sizeof pid - 1) > 0);
    number = atoi(pid) * 256 + ++calls;
  }
  MPI_Bcast(&number, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return number;
}

typedef struct {
  char text[48];
} Name;

static inline Name unique_name(const char* prefix) {
  Name name;
  snprintf(name.text, sizeof name.text, "%semurun-test-%x", prefix, unique_number());
  return name;
}

// A page of zeros that all ranks share: a window of MPI if the environment has IN_WINDOW, or else a segment.
static inline void* shared_page(void) {
  enum { kSize = 4096 };
  void* page = NULL;
  if (getenv("IN_WINDOW")) {
    MPI_Win window;
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_allocate_shared(rank == 0 ? kSize : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &page, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &page);
    if (rank == 0) memset(page, 0, kSize);
    barrier();
    return page;
  }
  const Name name = unique_name("/");
  const int segment = shm_open(name.text, O_RDWR | O_CREAT, 0600);
  CHECK(segment >= 0 && ftruncate(segment, kSize) == 0);
  page = mmap(NULL, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, segment, 0);
  CHECK(page != MAP_FAILED && close(segment) == 0);
  barrier();
  if (rank == 0) CHECK(shm_unlink(name.text) == 0);
  return page;
}
