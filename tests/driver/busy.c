// busy WAY: on two ranks, rank 0 computes for 10 simulated seconds and sends rank 1 a message. Rank 1 then
// says "ready" and keeps busy in that way, mostly for ever.
#include <cblas.h>
#include <emu.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* way;
static void* volatile block;
static volatile int going = 1;

static int is(const char* name) { return strcmp(way, name) == 0; }

static void on_signal(int signal) { _exit(signal); }

static void multiply(void) {
  enum { kSide = 1000 };
  double* matrices = calloc((size_t)3 * kSide * kSide, sizeof(double));
  const size_t size = (size_t)kSide * kSide;
  while (going)
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kSide, kSide, kSide, 1, matrices, kSide,
                matrices + size, kSide, 0, matrices + 2 * size, kSide);
  free(matrices);
}

static void allocate(void) {
  static void* blocks[1024];
  for (unsigned turn = 0; going; ++turn) {
    void** slot = &blocks[turn * 7919 % 1024];
    free(*slot);
    block = *slot = malloc(1 + turn * 104729 % 3000);
  }
}

static void keep_busy(void) {
  static char source[1 << 22];
  if (is("blas")) multiply();
  if (is("malloc")) allocate();
  if (is("raise")) raise(SIGTERM);
  if (is("crash")) raise(SIGSEGV);
  if (is("deadlock")) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (is("memcpy")) block = malloc(sizeof source);
  while (going && is("memcpy")) memcpy(block, source, sizeof source - going);
  while (going && is("output")) puts("a line");
  if (is("loop") || is("handlers"))
    while (going) continue;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  way = argv[1];
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (is("handlers")) signal(SIGINT, on_signal);
  if (is("masks")) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
  }
  if (rank == 0) {
    emu_inject_seconds(10);
    MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    int number = 0;
    MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    puts("ready");
    keep_busy();
  }
  if (is("input")) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) getchar();
  }
  const long barriers = is("barriers") || is("masks") ? (argc > 2 ? atol(argv[2]) : -1) : 0;
  for (long done = 0; done != barriers; ++done) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  if (is("late") && rank == 1) raise(SIGTERM);
  return 0;
}
