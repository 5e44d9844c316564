// When a partitioned message goes from rank 0 to rank 1. The argument is "calls" or "background" for a whole
// message with that kind of progress, or "each" for one that goes in pieces.
#include <string.h>

#include "tests/bindings/laps.h"

static char data[kLong];
static int sends;
static MPI_Request request;

static void prepare(int size) {
  if (sends)
    MPI_Psend_init(data, 2, size / 2, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  else
    MPI_Precv_init(data, 2, size / 2, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
}

static void transfer(void) {
  MPI_Start(&request);
  if (sends) MPI_Pready_range(0, 1, request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The first partition is ready at once and the second after 10 s. The sender waits after 20 s.
static void transfer_while_busy(int sender_tests) {
  int flag = 0;
  MPI_Start(&request);
  if (sends) {
    MPI_Pready(0, request);
    sleep(10);
    if (sender_tests) MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    MPI_Pready(1, request);
    sleep(10);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    while (!flag) MPI_Parrived(request, 0, &flag);
  }
}

static void send_whole(int in_background) {
  begin_lap();
  transfer();
  CHECK_LAP(2, 2 + 2);

  begin_lap();
  if (!sends) sleep(7);
  transfer();
  CHECK_LAP(7 + 2, 7 + 2 + 2);

  // The clearance comes at 2 s, but the sender's library sees it only when it makes progress.
  for (int sender_tests = 0; sender_tests < 2; ++sender_tests) {
    begin_lap();
    transfer_while_busy(sender_tests);
    CHECK_LAP(20, sender_tests || in_background ? 10 + 2 : 20 + 2);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  // One that it has seen before the start still counts.
  if (!sends) MPI_Start(&request);
  MPI_Barrier(MPI_COMM_WORLD);
  begin_lap();
  if (sends) MPI_Start(&request);
  if (sends) MPI_Pready_range(0, 1, request);
  if (sends) sleep(10);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_LAP(10, 2);
  MPI_Request_free(&request);

  // The same goes for the receiver's library and the announcement.
  begin_lap();
  prepare(kLong);
  MPI_Start(&request);
  sends ? MPI_Pready_range(0, 1, request) : (int)sleep(10);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_LAP(in_background ? 2 + 2 + 3 : 10 + 2 + 3, in_background ? 10 : 10 + 2 + 3);

  begin_lap();
  transfer();
  CHECK_LAP(2 + 3, 2 + 3);
}

static void send_in_pieces(void) {
  begin_lap();
  transfer();
  CHECK_LAP(0, 2);

  begin_lap();
  if (!sends) sleep(7);
  transfer();
  CHECK_LAP(0, 7);

  begin_lap();
  transfer_while_busy(0);
  CHECK_LAP(20, 2);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_LAP(20, 10 + 2);

  // The receiver's two partitions are made of the sender's three, and both need the middle one.
  MPI_Request_free(&request);
  if (sends)
    MPI_Psend_init(data, 3, 2, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  else
    MPI_Precv_init(data, 2, 3, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  for (int round = 0; round < 2; ++round) {
    begin_lap();
    MPI_Start(&request);
    for (int partition = 2; sends && partition >= 0; --partition) {
      sleep(10);
      MPI_Pready(partition, request);
    }
    for (int flag = sends; !flag;) MPI_Parrived(request, 1, &flag);
    if (round > 0) CHECK_LAP(30, 20 + 2);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (round > 0) CHECK_LAP(30, 30 + 2);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  sends = world_rank() == 0;
  begin_lap();
  prepare(kShort);
  transfer();
  CHECK_LAP(2 + 2, 2 + 2 + 2);  // the announcement, the clearance, the message
  !strcmp(argv[1], "each") ? send_in_pieces() : send_whole(!strcmp(argv[1], "background"));
  MPI_Request_free(&request);
  MPI_Finalize();
}
