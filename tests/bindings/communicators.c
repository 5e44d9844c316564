// Groups, communicators and topologies on any even number of ranks from 6 up.
#include "tests/support/check.h"

static int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static int sum_over(MPI_Comm comm, int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
  return value;
}

static int compared(MPI_Group first, MPI_Group second) {
  int result = 0;
  MPI_Group_compare(first, second, &result);
  return result;
}

static void check_groups(int rank, int size) {
  MPI_Group world;
  MPI_Group odd_down;
  MPI_Group odd_up;
  MPI_Group listed;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_range_incl(world, 1, (int[][3]){{size - 1, 0, -2}}, &odd_down);
  MPI_Group_range_excl(world, 1, (int[][3]){{0, size - 1, 2}}, &odd_up);
  CHECK(compared(odd_down, odd_up) == MPI_SIMILAR);
  int* ranks = malloc(size * sizeof(int));
  for (int i = 0; i < size / 2; ++i) ranks[i] = size / 2 - 1 - i;
  MPI_Group_incl(odd_up, size / 2, ranks, &listed);
  CHECK(compared(listed, odd_down) == MPI_IDENT);

  // 1, 0, 3, 2 and so on have no common stride.
  MPI_Group swapped;
  MPI_Group shifted;
  for (int i = 0; i < size; ++i) ranks[i] = i ^ 1;
  MPI_Group_incl(world, size, ranks, &swapped);
  free(ranks);
  MPI_Group_excl(swapped, 1, (int[]){0}, &shifted);
  int place = 0;
  MPI_Group_rank(shifted, &place);
  CHECK(place == (rank == 1 ? MPI_UNDEFINED : (rank ^ 1) - 1));

  MPI_Comm comm;
  MPI_Comm_create(MPI_COMM_WORLD, swapped, &comm);
  CHECK(rank_in(comm) == (rank ^ 1));
  if (rank % 2 == 0) return;
  MPI_Comm_create_group(MPI_COMM_WORLD, odd_down, 5, &comm);
  CHECK(rank_in(comm) == (size - 1 - rank) / 2 && sum_over(comm, 1) == size / 2);
}

static void check_intercommunicators(int rank, int size) {
  MPI_Comm half;
  MPI_Comm inter;
  MPI_Comm copy;
  MPI_Comm merged;
  MPI_Request request;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  MPI_Intercomm_create(half, 1, MPI_COMM_WORLD, 3 - rank % 2, 0, &inter);
  MPI_Comm_idup(inter, &copy, &request);
  MPI_Intercomm_merge(inter, rank % 2 == 0, &merged);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(rank_in(merged) == rank / 2 + (rank % 2 == 0 ? size / 2 : 0));
  int other = -1;
  MPI_Sendrecv(&rank, 1, MPI_INT, rank / 2, 0, &other, 1, MPI_INT, rank / 2, 0, copy, MPI_STATUS_IGNORE);
  CHECK(other == (rank ^ 1));
}

static void check_grid(int rank, int size) {
  MPI_Comm grid;
  MPI_Comm column;
  MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){size / 2, 2}, (int[]){1, 0}, 0, &grid);
  int source = 0;
  int destination = 0;
  MPI_Cart_shift(grid, 0, 1, &source, &destination);
  CHECK(source == (rank + size - 2) % size && destination == (rank + 2) % size);
  MPI_Cart_shift(grid, 1, 1, &source, &destination);
  CHECK(destination == (rank % 2 == 0 ? rank + 1 : MPI_PROC_NULL));
  MPI_Cart_sub(grid, (int[]){1, 0}, &column);
  CHECK(rank_in(column) == rank / 2 && sum_over(column, rank % 2) == rank % 2 * size / 2);
}

static void check_rings(int rank, int size) {
  MPI_Comm ring;
  const int next = (rank + 1) % size;
  int* ends = malloc(size * sizeof(int));
  int* edges = malloc(size * sizeof(int));
  for (int node = 0; node < size; ++node) {
    ends[node] = node + 1;
    edges[node] = (node + 1) % size;
  }
  MPI_Graph_create(MPI_COMM_WORLD, size, ends, edges, 1, &ring);
  free(ends);
  free(edges);
  int destination = -1;
  MPI_Graph_neighbors(ring, rank, 1, &destination);
  CHECK(destination == next);

  // Each rank names the edge that leaves the next one.
  MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &next, (int[]){1}, (int[]){(next + 1) % size}, &next,
                        MPI_INFO_NULL, 0, &ring);
  int source = -1;
  int weights[2] = {-1, -1};
  MPI_Dist_graph_neighbors(ring, 1, &source, &weights[0], 1, &destination, &weights[1]);
  CHECK(source == (rank + size - 1) % size && destination == next);
  CHECK(weights[0] == source && weights[1] == rank);
}

// The argument is the number of ranks on each host.
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const int size = world_size();
  check_groups(rank, size);
  check_intercommunicators(rank, size);
  check_grid(rank, size);
  check_rings(rank, size);

  const int per_host = (int)strtol(argv[1], NULL, 10);
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  CHECK(rank_in(host) == rank % per_host && sum_over(host, 1) == per_host);
  MPI_Finalize();
  return 0;
}
