// Broadcasts and reductions from every root, in communicators of every size up to the world's.
#include "tests/support/check.h"

static void check_collectives(MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  for (int root = 0; root < size; ++root) {
    int value = rank == root ? 100 + root : -1;
    MPI_Bcast(&value, 1, MPI_INT, root, comm);
    CHECK(value == 100 + root);
    long sum = 0;
    MPI_Reduce(&(long){rank + 1}, &sum, 1, MPI_LONG, MPI_SUM, root, comm);
    CHECK(rank != root || sum == size * (size + 1) / 2);
  }
  struct {
    double value;
    int rank;
  } best[2] = {{rank % 3, rank}, {-rank, rank}};
  MPI_Allreduce(MPI_IN_PLACE, best, 2, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
  CHECK(best[0].rank == (size < 3 ? size - 1 : 2) && best[1].rank == 0 && best[1].value == 0);
}

int main(void) {
  MPI_Init(NULL, NULL);
  const int rank = world_rank();
  for (int size = 1; size <= world_size(); ++size) {
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 7 : MPI_UNDEFINED, -rank, &part);
    CHECK((part == MPI_COMM_NULL) == (rank >= size));
    if (part == MPI_COMM_NULL) continue;
    int new_rank = 0;
    MPI_Comm_rank(part, &new_rank);
    CHECK(new_rank == size - 1 - rank);
    check_collectives(part);
    MPI_Comm_free(&part);
  }
  MPI_Finalize();
  return 0;
}
