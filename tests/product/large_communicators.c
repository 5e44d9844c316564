// Makes the communicators that a large model would, and checks each rank's place in them.
#include <mpi.h>

#include "tests/support/check.h"

static void check_place(MPI_Comm comm, int expected_rank, int expected_size) {
  int rank, size;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  CHECK(rank == expected_rank && size == expected_size);
  MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size, lengths[2] = {0, 0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Dims_create(size, 2, lengths);

  MPI_Comm grid, column;
  MPI_Cart_create(MPI_COMM_WORLD, 2, lengths, (int[]){1, 1}, 0, &grid);
  int above, below;
  MPI_Cart_shift(grid, 0, 1, &above, &below);
  CHECK(below == (rank + lengths[1]) % size);
  check_place(grid, rank, size);

  MPI_Comm_split(MPI_COMM_WORLD, rank % lengths[1], -rank, &column);
  check_place(column, lengths[0] - 1 - rank / lengths[1], lengths[0]);
  MPI_Finalize();
}
