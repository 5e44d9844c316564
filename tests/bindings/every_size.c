// Checks the collectives on communicators of every size up to the world's, with messages on both sides of the
// thresholds between algorithms. The buffers are global variables, so every rank has them at the same
// address.
#include <mpi.h>
#include <stdio.h>

#define CHECK(condition)                                                                  \
  do {                                                                                    \
    if (!(condition)) {                                                                   \
      fprintf(stderr, "line %d: rank %d of %d, count %d\n", __LINE__, rank, size, count); \
      MPI_Abort(MPI_COMM_WORLD, 1);                                                       \
    }                                                                                     \
  } while (0)

enum { kMostRanks = 16, kMostCount = 15001 };

static int in[kMostRanks * kMostCount], out[kMostRanks * kMostCount];
static int rank, size, count;
static MPI_Comm comm;

// What rank `from` has at position `i`.
static int value(int from, int i) { return 7 * i + from; }
static int sum_below(int end, int i) { return 7 * i * end + end * (end - 1) / 2; }

static void reset(void) {
  for (int i = 0; i < size * count; ++i) {
    in[i] = value(rank, i);
    out[i] = -1;
  }
}

static void check_movements(int root) {
  reset();
  MPI_Bcast(rank == root ? in : out, size * count - 1, MPI_INT, root, comm);
  for (int i = 0; rank != root && i < size * count - 1; ++i) CHECK(out[i] == value(root, i));
  CHECK(out[size * count - 1] == -1);

  reset();
  MPI_Gather(in, count, MPI_INT, out, count, MPI_INT, root, comm);
  for (int i = 0; rank == root && i < size * count; ++i) CHECK(out[i] == value(i / count, i % count));

  reset();
  MPI_Scatter(in, count, MPI_INT, out, count, MPI_INT, root, comm);
  for (int i = 0; i < count; ++i) CHECK(out[i] == value(root, rank * count + i));

  reset();
  MPI_Allgather(in, count, MPI_INT, out, count, MPI_INT, comm);
  for (int i = 0; i < size * count; ++i) CHECK(out[i] == value(i / count, i % count));

  reset();
  MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, comm);
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, count, MPI_INT, comm);
  for (int i = 0; i < size * count; ++i)
    CHECK(out[i] == value(i / count, rank * count + i % count) && in[i] == out[i]);
}

static void check_reductions(int root) {
  reset();
  MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, root, comm);
  for (int i = 0; rank == root && i < count; ++i) CHECK(out[i] == sum_below(size, i));

  reset();
  MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, comm);
  for (int i = 0; i < count; ++i) CHECK(out[i] == sum_below(size, i));

  reset();
  MPI_Reduce_scatter_block(MPI_IN_PLACE, in, count, MPI_INT, MPI_SUM, comm);
  for (int i = 0; i < count; ++i) CHECK(in[i] == sum_below(size, rank * count + i));

  reset();
  MPI_Exscan(in, out, count, MPI_INT, MPI_SUM, comm);
  for (int i = 0; rank > 0 && i < count; ++i) CHECK(out[i] == sum_below(rank, i));
}

// Associative, but not commutative.
static void keep_left(void* left, void* right, int* length, MPI_Datatype* type) {
  int bytes;
  MPI_Type_size(*type, &bytes);
  for (int i = 0; i < *length * bytes / (int)sizeof(int); ++i) ((int*)right)[i] = ((int*)left)[i];
}

static void check_objects_freed_while_pending(void) {
  MPI_Op op;
  MPI_Datatype type;
  MPI_Request request;
  MPI_Op_create(keep_left, 0, &op);
  MPI_Type_contiguous(count, MPI_INT, &type);
  MPI_Type_commit(&type);
  reset();
  MPI_Ireduce_scatter_block(in, out, 1, type, op, comm, &request);
  MPI_Op_free(&op);
  MPI_Type_free(&type);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < count; ++i) CHECK(out[i] == value(0, rank * count + i));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int world_size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  CHECK(world_size <= kMostRanks);
  const int counts[] = {1, 37, 601, kMostCount};
  for (size = 1; size <= world_size; ++size) {
    MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 0 : MPI_UNDEFINED, rank, &comm);
    if (comm == MPI_COMM_NULL) continue;
    for (int i = 0; i < 4; ++i) {
      count = counts[i];
      check_movements((size + i) / 2 % size);
      check_reductions(i % size);
      check_objects_freed_while_pending();
    }
    MPI_Comm_free(&comm);
  }
  MPI_Finalize();
  return 0;
}
