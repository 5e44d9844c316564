// One-sided times against arithmetic, on three hosts of the nominal platform, with computation ignored.
#include <unistd.h>

#include "tests/support/check.h"

static const double kLatency = 2e-6;  // two cables
static const double kBandwidth = 12.5e9;
static const double kCalls = 0.3e-6;  // a flush and two readings of the clock cost less
enum { kLarge = 12500000 };

static int rank;
static char* memory;
static char large[kLarge];
static MPI_Win window;

static double start_together(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime();
}

static void put_large(void) {
  MPI_Put(large, kLarge, MPI_CHAR, 0, 0, kLarge, MPI_CHAR, window);
  MPI_Win_flush(0, window);
}

static void transfers(void) {
  const double alone = 2 * kLatency + kLarge / kBandwidth;
  double start = start_together();
  if (rank == 1) {
    put_large();
    CHECK_NEAR(MPI_Wtime() - start, alone, kCalls);
    start = MPI_Wtime();
    MPI_Get(large, kLarge, MPI_CHAR, 0, 0, kLarge, MPI_CHAR, window);
    MPI_Win_flush(0, window);
    CHECK_NEAR(MPI_Wtime() - start, alone, kCalls);
  }
  // Two origins share the target's cable.
  start = start_together();
  if (rank != 0) {
    put_large();
    CHECK_NEAR(MPI_Wtime() - start, alone + kLarge / kBandwidth, 4 * kLatency);
  }
  // The latencies of a burst overlap.
  start = start_together();
  if (rank == 1) {
    for (int i = 0; i < 1000; ++i) MPI_Put(large, 125, MPI_CHAR, 0, 125L * i, 125, MPI_CHAR, window);
    MPI_Win_flush(0, window);
    CHECK_NEAR(MPI_Wtime() - start, 2 * kLatency + 125000 / kBandwidth, kCalls);
  }
}

// One rank watches its own memory and one watches from afar, for a write that comes after 100 s.
static void spins(void) {
  const double start = start_together();
  if (rank == 0) {
    while (!*(volatile char*)memory) MPI_Win_sync(window);
  } else if (rank == 1) {
    for (char seen = 0; !seen; MPI_Win_flush(0, window))
      MPI_Fetch_and_op(NULL, &seen, MPI_SIGNED_CHAR, 0, 0, MPI_NO_OP, window);
  } else {
    sleep(100);
    MPI_Accumulate(&(char){1}, 1, MPI_SIGNED_CHAR, 0, 0, 1, MPI_SIGNED_CHAR, MPI_REPLACE, window);
    MPI_Win_flush(0, window);
  }
  CHECK_NEAR(MPI_Wtime() - start, 100, rank == 1 ? 100.0 / 1000 : 4 * kLatency);
}

// A loop of a fixed length is not taken for a spin.
static void counted_loop(void) {
  enum { kRounds = 50000 };
  const double start = start_together();
  if (rank != 1) return;
  for (int i = 0; i < kRounds; ++i) {
    MPI_Get(large, 1, MPI_CHAR, 0, 0, 1, MPI_CHAR, window);
    MPI_Win_flush(0, window);
  }
  CHECK_NEAR(MPI_Wtime() - start, kRounds * (2 * kLatency + 1 / kBandwidth), kCalls);
}

static void locks(void) {
  const double start = start_together();
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    CHECK_NEAR(MPI_Wtime() - start, 2 * kLatency, kCalls);
    sleep(2);
    const double given_up = MPI_Wtime();
    MPI_Win_unlock(0, window);
    sleep(1);
    MPI_Send(&given_up, 1, MPI_DOUBLE, 2, 0, MPI_COMM_WORLD);
  } else if (rank == 2) {
    sleep(1);
    MPI_Win_lock_all(0, window);
    const double granted = MPI_Wtime();
    MPI_Win_unlock_all(window);
    double given_up = 0;
    MPI_Recv(&given_up, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_NEAR(granted - given_up, 2 * kLatency, kCalls);
  }
}

static void mistakes(void) {
  int kind = 0;
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Error_class(MPI_Put(large, 2, MPI_CHAR, 0, kLarge - 1, 2, MPI_CHAR, window), &kind);
  CHECK(kind == MPI_ERR_RMA_RANGE);
}

int main(void) {
  MPI_Init(NULL, NULL);
  rank = world_rank();
  MPI_Win_allocate(kLarge, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Win_lock_all(0, window);
  transfers();
  spins();
  counted_loop();
  mistakes();
  MPI_Win_unlock_all(window);
  locks();
  MPI_Win_free(&window);
  MPI_Finalize();
}
