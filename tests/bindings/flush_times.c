// How long rank 0's buffered messages stay in their buffer, when rank 1 receives each after 10 s.
#include "tests/bindings/laps.h"
#include "tests/bindings/newer_mpi.h"

static char data[kLong], room[3 * kLong];

static void pass(int size) {
  if (world_rank() == 0) {
    MPI_Bsend(data, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  } else {
    sleep(10);
    MPI_Recv(data, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Buffer_attach(room, sizeof room);
  begin_lap();
  pass(kShort);
  MPI_Buffer_flush();
  CHECK_LAP(0, 10);

  begin_lap();
  pass(kLong);
  CHECK_LAP(0, 10 + 3);
  MPI_Comm_flush_buffer(MPI_COMM_WORLD);  // which has none of its own
  CHECK_LAP(0, 10 + 3);
  MPI_Buffer_flush();
  CHECK_LAP(10 + 3, 10 + 3);

  // A flush waits for no later message, but for all earlier ones, even if another flush does too.
  begin_lap();
  MPI_Request first, second;
  pass(kLong);
  MPI_Buffer_iflush(&first);
  MPI_Buffer_iflush(&second);
  pass(kLong);
  CHECK_LAP(0, 13 + 13);
  MPI_Wait(&second, MPI_STATUS_IGNORE);
  CHECK_LAP(13, 13 + 13);
  MPI_Wait(&first, MPI_STATUS_IGNORE);
  CHECK_LAP(13, 13 + 13);
  void* address = NULL;
  int size = 0;
  MPI_Buffer_detach((void*)&address, &size);
  CHECK_LAP(13 + 13, 13 + 13);
  MPI_Finalize();
}
