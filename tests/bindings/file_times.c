// The times of MPI-IO on slow_storage.toml against arithmetic, and folded buffers (`--fold-above 1MiB`).
#include <string.h>
#include <unistd.h>

#include "tests/support/check.h"

enum { kBytes = 5000, kFoldedBytes = 2 << 20 };
static const double kLatency = 1e-3;
static const double kTransfer = kBytes / 1e6;
static const double kMargin = 1e-6;

static char data[kBytes];
static double start;

static void start_together(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  start = MPI_Wtime();
}

static double elapsed(void) { return MPI_Wtime() - start; }

// The higher a rank, the earlier it comes: the order in time is not that in which the host runs them.
static void check_turns(MPI_File file, int rank, int size) {
  const int turn = size - 1 - rank;
  start_together();
  usleep(10 * turn);
  MPI_File_write_at(file, (MPI_Offset)rank * kBytes, data, kBytes, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_NEAR(elapsed(), (turn + 1) * kTransfer + kLatency, kMargin);
}

static void check_collective_waits_for_the_last(MPI_File file, int rank, int size) {
  start_together();
  if (rank == 1) sleep(1);
  MPI_File_read_at_all(file, 0, data, kBytes, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_NEAR(elapsed(), 1 + size * kTransfer + kLatency, kMargin);
}

static void check_overlap(MPI_File file) {
  MPI_Request request;
  start = MPI_Wtime();
  MPI_File_iwrite_at(file, 0, data, kBytes, MPI_CHAR, &request);
  CHECK_NEAR(elapsed(), 0, kMargin);
  usleep(2000);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_NEAR(elapsed(), kTransfer + kLatency, kMargin);
}

static void check_shared_pointer(MPI_File file) {
  start = MPI_Wtime();
  MPI_File_write_shared(file, data, kBytes, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_NEAR(elapsed(), kTransfer + 2 * kLatency, kMargin);
}

static void check_folded(MPI_File file) {
  char* folded = malloc(kFoldedBytes);
  CHECK(folded);
  memset(folded, 1, kFoldedBytes);
  start = MPI_Wtime();
  MPI_File_write_at(file, 0, folded, kFoldedBytes, MPI_CHAR, MPI_STATUS_IGNORE);
  // Only the half that exists is paid for.
  MPI_File_read_at(file, kFoldedBytes / 2, folded, kFoldedBytes, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_NEAR(elapsed(), 1.5 * kFoldedBytes / 1e6 + 2 * kLatency, kMargin);
  data[0] = 1;
  MPI_File_read_at(file, kFoldedBytes / 2, data, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK(data[0] == 0);
  free(folded);
}

int main(void) {
  MPI_Init(NULL, NULL);
  const int rank = world_rank();
  char name[] = "/tmp/emurun-io-XXXXXX";
  CHECK(rank != 0 || close(mkstemp(name)) == 0);
  MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);

  MPI_File file;
  start_together();
  MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  CHECK_NEAR(elapsed(), kLatency, kMargin);
  check_turns(file, rank, world_size());
  check_collective_waits_for_the_last(file, rank, world_size());
  if (rank == 0) {
    check_overlap(file);
    check_shared_pointer(file);
    check_folded(file);
  }
  MPI_File_close(&file);
  MPI_Finalize();
  return 0;
}
