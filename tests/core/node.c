// Loads on what the ranks of a node share. Rank 0 prints the seconds that the load took on the slowest rank.
//   node LOAD [SIZE [COUNT]]
#include <cblas.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "include/emu.h"
#include "tests/support/check.h"

static int rank, ranks;
static long size, count;
static double started;
static volatile double sink;

static void start(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  started = MPI_Wtime();
}

static double* filled(double* values, long length) {
  for (long i = 0; i < length; ++i) values[i] = (double)(i % 1000);
  return values;
}

static double* numbers(long bytes) { return filled(malloc(bytes), bytes / 8); }

__attribute__((noinline)) void triad(double* arrays, long length, double factor) {
  for (long i = 0; i < length; ++i) arrays[i] = arrays[length + i] + factor * arrays[2 * length + i];
}

// Each step moves `size` bytes, as STREAM counts them. The first few are not timed.
static void stream_over(double* arrays) {
  for (long step = -3; step < count; ++step) {
    if (step == 0) start();
    triad(arrays, size / 24, (double)step);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

static void stream(void) { stream_over(numbers(size)); }

static void stream_mapped(void) {
  stream_over(filled(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size / 8));
}

// The same bytes, with a call after each 256 KiB or so.
static void stream_in_parts(void) {
  enum { kPart = 24 * 10000 };
  double* arrays = numbers(size);
  for (long step = -3; step < count; ++step) {
    if (step == 0) start();
    for (long part = 0; part < size / kPart; ++part) {
      triad(arrays + part * kPart / 8, kPart / 24, (double)step);
      MPI_Barrier(MPI_COMM_WORLD);
    }
  }
}

static void stream_sampled(void) {
  double* arrays = filled(emu_shared_malloc(size), size / 8);
  for (long step = -30; step < count; ++step) {
    if (step == 0) start();
    if (emu_sample_global("triad", EMU_UNTIL_STABLE, 1)) {
      triad(arrays, size / 24, (double)step);
      emu_sample_end();
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// It owns `size` bytes, and keeps to a few of them.
static void cached(void) {
  double* arrays = numbers(size);
  start();
  for (long step = 0; step < count; ++step) {
    for (int sweep = 0; sweep < 1000; ++sweep) triad(arrays, 4000, sweep);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// Frees, protects and reads into memory while it is being watched, with every signal blocked.
static void meddle(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  FILE* zeros = fopen("/dev/zero", "r");
  start();
  for (long step = 0; step < count; ++step) {
    double* arrays = filled(aligned_alloc(4096, size), size / 8);
    triad(arrays, size / 24, 2);
    CHECK(arrays[1] == (double)((size / 24 + 1) % 1000 + 2 * ((size / 24 * 2 + 1) % 1000)));
    CHECK(read(fileno(zeros), arrays, size / 2) == size / 2 && arrays[1] == 0);
    mprotect(arrays, size, PROT_NONE);
    for (int i = 0; i < 100000; ++i) sink = sink + 1;
    mprotect(arrays, size, PROT_READ | PROT_WRITE);
    free(arrays);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

static void threads(void) {
  start();
#pragma omp parallel num_threads(count)
  {
    volatile double value = 1;
    for (long i = 0; i < size; ++i) value = value * 0.5 + 1;
  }
}

static void products(void) {
  const int side = (int)size;
  double* matrices = numbers(3L * 8 * side * side);
  start();
  for (long step = 0; step < count; ++step)
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1e-9, matrices, side,
                matrices + size * size, side, 1, matrices + 2 * size * size, side);
}

static void vector_sums(void) {
  double* vectors = emu_shared_malloc(16 * size);
  start();
  for (long step = 0; step < count; ++step) cblas_daxpy((int)size, 2, vectors, 1, vectors + size, 1);
}

// `count` messages of `size` bytes from each sender, into one array or all into the same place.
static void send_all(int to, int first_sender, int senders, int fills_array) {
  const int is_receiver = rank == to, is_sender = rank >= first_sender && rank < first_sender + senders;
  const long messages = is_receiver ? count * senders : is_sender * count;
  char* data = emu_shared_malloc(size * (fills_array ? messages : 1) + 1);
  MPI_Request* requests = malloc((messages + 1) * sizeof *requests);
  for (long i = 0; i < messages; ++i) {
    char* part = data + (fills_array ? i * size : 0);
    if (is_receiver)
      MPI_Irecv(part, (int)size, MPI_BYTE, first_sender + (int)(i % senders), 0, MPI_COMM_WORLD,
                &requests[i]);
    else
      MPI_Isend(part, (int)size, MPI_BYTE, to, 0, MPI_COMM_WORLD, &requests[i]);
  }
  for (long i = 0; i < messages; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  free(requests);
}

static void fan_in(void) {
  start();
  send_all(0, 1, ranks - 1, 1);
}

// The first half of the ranks send to the second.
static void pairs(void) {
  start();
  send_all(rank % (ranks / 2) + ranks / 2, rank % (ranks / 2), 1, 0);
}

static void both_ways(void) {
  const int partner = (rank + ranks / 2) % ranks;
  char* data = emu_shared_malloc(2 * size);
  MPI_Request* requests = malloc(2 * count * sizeof *requests);
  start();
  for (long i = 0; i < count; ++i)
    MPI_Irecv(data, (int)size, MPI_BYTE, partner, 0, MPI_COMM_WORLD, &requests[i]);
  for (long i = 0; i < count; ++i)
    MPI_Isend(data + size, (int)size, MPI_BYTE, partner, 0, MPI_COMM_WORLD, &requests[count + i]);
  for (long i = 0; i < 2 * count; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  free(requests);
}

static void reductions(void) {
  double* vectors = emu_shared_malloc(2 * size);
  start();
  for (long step = 0; step < count; ++step)
    MPI_Allreduce(vectors, vectors + size / 8, (int)(size / 8), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

// Every other double of an array.
static void strided(void) {
  MPI_Datatype type;
  MPI_Type_vector((int)(size / 8), 1, 2, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  double* array = numbers(2 * size);
  start();
  MPI_Bcast(array, 1, type, 0, MPI_COMM_WORLD);
}

// Steps of `size` microseconds.
static void steps(void) {
  start();
  for (long step = 0; step < count; ++step) {
    emu_inject_seconds(1e-6 * (double)size);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  size = argc > 2 ? atol(argv[2]) : 0;
  count = argc > 3 ? atol(argv[3]) : 1;
#define LOAD(name) \
  { #name, name }
  const struct {
    const char* name;
    void (*run)(void);
  } loads[] = {LOAD(stream),      LOAD(stream_mapped), LOAD(stream_in_parts), LOAD(stream_sampled),
               LOAD(cached),      LOAD(meddle),        LOAD(threads),         LOAD(products),
               LOAD(vector_sums), LOAD(fan_in),        LOAD(pairs),           LOAD(reductions),
               LOAD(strided),     LOAD(steps),         LOAD(both_ways)};
  size_t chosen = 0;
  while (chosen < sizeof loads / sizeof *loads && strcmp(loads[chosen].name, argv[1]) != 0) ++chosen;
  CHECK(chosen < sizeof loads / sizeof *loads);
  loads[chosen].run();
  double seconds = MPI_Wtime() - started, longest;
  MPI_Reduce(&seconds, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%.9g\n", longest);
  MPI_Finalize();
}
