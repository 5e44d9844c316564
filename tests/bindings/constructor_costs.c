// What the constructors cost on 8 hosts, where a round of messages takes 2 s and an allreduce has 3 rounds.
#include <unistd.h>

#include "tests/support/check.h"

static void check_lap(double expected) {
  static double start;
  const double now = MPI_Wtime();
  CHECK_NEAR(now - start, expected, 1e-3);
  start = now;
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  check_lap(6);
  MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){4, 2}, (int[]){0, 0}, 0, &comm);
  check_lap(6);
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, 0, &comm);
  check_lap(6 + 6);

  MPI_Request request;
  MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
  check_lap(0);
  sleep(5);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_lap(5 + 4);  // only the first round goes on during the sleep

  MPI_Group world;
  MPI_Group first_four;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Comm_create_from_group(world, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  check_lap(6);
  MPI_Group_range_incl(world, 1, (int[][3]){{0, 3, 1}}, &first_four);
  MPI_Comm_create_group(MPI_COMM_WORLD, first_four, 0, &comm);
  check_lap(world_rank() < 4 ? 4 : 0);
  MPI_Finalize();
  return 0;
}
