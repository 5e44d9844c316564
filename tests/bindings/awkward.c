// Checks the results of every collective on communicators of awkward sizes: with empty and uneven blocks, in
// place, through a datatype with holes, and with an operation that does not commute.
#include <string.h>

#include "tests/support/check.h"

enum {
  kMostRanks = 27,
  kMostCount = 41,
  kRoom = 2 * kMostRanks * (kMostCount + 1),
  kHole = -1,
  kPrime = 181
};

static int in[kRoom], out[kRoom];
static int rank, size, root, count, in_place;
static int emulated;  // by the argument --emulated
static MPI_Comm comm;
static MPI_Datatype spaced;  // an int, then a hole

// Elements of `type` lie `stride` ints apart.
static MPI_Datatype type;
static int stride;

#define EXPECT(condition)                                                                                    \
  do {                                                                                                       \
    if (!(condition)) {                                                                                      \
      fprintf(stderr, "line %d: rank %d of %d, root %d, count %d, stride %d, in place %d\n", __LINE__, rank, \
              size, root, count, stride, in_place);                                                          \
      MPI_Abort(MPI_COMM_WORLD, 1);                                                                          \
    }                                                                                                        \
  } while (0)

static int value(int from, int to, int i) { return (from * kMostRanks + to) * 2048 + i; }

// Where the blocks of the ranks lie in a buffer.
typedef struct {
  int counts[kMostRanks], starts[kMostRanks];
} Layout;

// Uneven blocks are sometimes empty, and lie in reverse order with gaps between.
static Layout layout(int uneven, int shift) {
  Layout blocks;
  for (int peer = 0; peer < size; ++peer) {
    blocks.counts[peer] = uneven ? count * ((peer + shift) % 3) / 2 : count;
    blocks.starts[peer] = uneven ? (size - 1 - peer) * (count + 1) : peer * count;
  }
  return blocks;
}

static int expected[kRoom];

static void reset(void) {
  memset(in, kHole, sizeof in);
  memset(out, kHole, sizeof out);
  memset(expected, kHole, sizeof expected);
}

static void put(int* buffer, int start, int length, int from, int to) {
  for (int i = 0; i < length; ++i) buffer[(start + i) * stride] = value(from, to, i);
}

static int is_as_expected(void) { return memcmp(out, expected, sizeof out) == 0; }

static void check_bcast(void) {
  reset();
  put(expected, 0, 3 * count, root, 0);
  if (rank == root) put(out, 0, 3 * count, root, 0);
  MPI_Datatype whole;
  MPI_Type_contiguous(3 * count, type, &whole);
  MPI_Type_commit(&whole);
  // MPICH 4.3.2 hangs if some ranks give no elements and others one that is empty.
  const int in_parts = rank % 3 || (count == 0 && !emulated && MPICH_NUMVERSION >= 40100000);
  MPI_Bcast(out, in_parts ? 3 * count : 1, in_parts ? type : whole, root, comm);
  MPI_Type_free(&whole);
  EXPECT(is_as_expected());
}

static void check_gathers(int uneven, int to_all) {
  const Layout all = layout(uneven, 1);
  const int receives = to_all || rank == root;
  const int own = all.counts[rank];
  const void* input = in_place && receives ? MPI_IN_PLACE : in;
  reset();
  put(input == in ? in : out, input == in ? 0 : all.starts[rank], own, rank, 0);
  for (int peer = 0; receives && peer < size; ++peer)
    put(expected, all.starts[peer], all.counts[peer], peer, 0);
  if (to_all && uneven) MPI_Allgatherv(input, own, type, out, all.counts, all.starts, type, comm);
  if (to_all && !uneven) MPI_Allgather(input, own, type, out, count, type, comm);
  if (!to_all && uneven) MPI_Gatherv(input, own, type, out, all.counts, all.starts, type, root, comm);
  if (!to_all && !uneven) MPI_Gather(input, own, type, out, count, type, root, comm);
  EXPECT(is_as_expected());
}

static void check_scatter(int uneven) {
  const Layout all = layout(uneven, 2);
  void* output = in_place && rank == root ? MPI_IN_PLACE : out;
  reset();
  for (int peer = 0; peer < size; ++peer) put(in, all.starts[peer], all.counts[peer], rank, peer);
  if (output == out) put(expected, 0, all.counts[rank], root, rank);
  if (uneven) MPI_Scatterv(in, all.counts, all.starts, type, output, all.counts[rank], type, root, comm);
  if (!uneven) MPI_Scatter(in, count, type, output, count, type, root, comm);
  EXPECT(is_as_expected());
}

static void check_alltoall(int uneven, int typed) {
  Layout sent = layout(uneven, rank);
  Layout received = sent;
  // Unless it is in place, a rank may send a peer more than it gets from it.
  for (int peer = 0; uneven && !in_place && peer < size; ++peer) {
    sent.counts[peer] = count * ((rank + 2 * peer) % 3) / 2;
    received.counts[peer] = count * ((peer + 2 * rank) % 3) / 2;
  }
  const void* input = in_place ? MPI_IN_PLACE : in;
  MPI_Datatype types[kMostRanks];
  int offsets[kMostRanks];
  reset();
  for (int peer = 0; peer < size; ++peer) {
    put(in_place ? out : in, sent.starts[peer], sent.counts[peer], rank, peer);
    put(expected, received.starts[peer], received.counts[peer], peer, rank);
    types[peer] = type;
    offsets[peer] = sent.starts[peer] * stride * (int)sizeof(int);
  }
  if (typed)
    MPI_Alltoallw(input, sent.counts, offsets, types, out, received.counts, offsets, types, comm);
  else if (uneven)
    MPI_Alltoallv(input, sent.counts, sent.starts, type, out, received.counts, received.starts, type, comm);
  else
    MPI_Alltoall(input, count, type, out, count, type, comm);
  EXPECT(is_as_expected());
}

// An int stands for the map x -> ax + b modulo a prime. Composing such maps does not commute.
static int compose(int left, int right) {
  return left / kPrime * (right / kPrime) % kPrime * kPrime +
         (left / kPrime * (right % kPrime) + left) % kPrime;
}

static int ordered;
static int combine(int left, int right) { return ordered ? compose(left, right) : left + right; }

static void apply(void* left, void* right, int* length, MPI_Datatype* unused) {
  (void)unused;
  for (int i = 0; i < *length * stride; i += stride)
    ((int*)right)[i] = combine(((int*)left)[i], ((int*)right)[i]);
}

static int operand(int from, int i) {
  return (2 + (from + i) % 100) * kPrime + (from * from + 3 * i) % kPrime;
}

// Fills in `length` operands. The results from `first` on, over the ranks below `end`, are then expected.
static const void* prepare(int uses_output, int length, int first, int results, int end) {
  reset();
  for (int i = 0; i < length; ++i) (uses_output ? out : in)[i * stride] = operand(rank, i);
  for (int i = 0; i < results; ++i) {
    expected[i * stride] = operand(0, first + i);
    for (int from = 1; from < end; ++from)
      expected[i * stride] = combine(expected[i * stride], operand(from, first + i));
  }
  return uses_output ? MPI_IN_PLACE : in;
}

static int starts_as_expected(int length) {
  return memcmp(out, expected, length * stride * sizeof(int)) == 0;
}

static void check_reductions(MPI_Op op) {
  const int at_root = rank == root;
  MPI_Reduce(prepare(in_place && at_root, count, 0, at_root ? count : 0, size), out, count, type, op, root,
             comm);
  EXPECT(is_as_expected());
  MPI_Allreduce(prepare(in_place, count, 0, count, size), out, count, type, op, comm);
  EXPECT(is_as_expected());
  MPI_Scan(prepare(in_place, count, 0, count, rank + 1), out, count, type, op, comm);
  EXPECT(is_as_expected());
  MPI_Exscan(prepare(in_place, count, 0, count, rank), out, count, type, op, comm);
  EXPECT(rank == 0 || is_as_expected());
  // MPICH 4.0.2's reduce-scatter for operations that do not commute steps by the true extent, and so goes
  // wrong.
  if (!emulated && ordered && type == spaced) return;
  MPI_Reduce_scatter_block(prepare(in_place, size * count, rank * count, count, size), out, count, type, op,
                           comm);
  EXPECT(starts_as_expected(count));

  const Layout shares = layout(1, 1);
  int first = 0;
  int total = 0;
  for (int peer = 0; peer < size; total += shares.counts[peer++])
    if (peer == rank) first = total;
  MPI_Reduce_scatter(prepare(in_place, total, first, shares.counts[rank], size), out, shares.counts, type, op,
                     comm);
  EXPECT(starts_as_expected(shares.counts[rank]));
}

// The sum depends on the order of its terms, and yet all the ranks must get the same.
static void check_rounding(void) {
  double sum = (rank % 2 ? 1e16 : 1.0) / (rank % 4 == 3 ? -(rank - 2) : rank + (rank % 2 == 0));
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
  double roots = sum;
  MPI_Bcast(&roots, 1, MPI_DOUBLE, root, comm);
  EXPECT(sum == roots);
}

static void check_barrier(void) {
  double arrival = MPI_Wtime() + (rank == root ? 1e-3 : 0);
  while (MPI_Wtime() < arrival) continue;
  MPI_Barrier(comm);
  const double departure = MPI_Wtime();
  MPI_Bcast(&arrival, 1, MPI_DOUBLE, root, comm);
  EXPECT(departure >= arrival || !emulated);  // real ranks' clocks need not agree
}

static void check_all(void) {
  check_bcast();
  for (int uneven = 0; uneven < 2; ++uneven) {
    check_gathers(uneven, 0);
    check_gathers(uneven, 1);
    check_scatter(uneven);
    check_alltoall(uneven, 0);
  }
  check_alltoall(1, 1);
  for (ordered = 0; ordered < 2; ++ordered) {
    MPI_Op op;
    MPI_Op_create(apply, !ordered, &op);
    check_reductions(!ordered && type == MPI_INT ? MPI_SUM : op);
    MPI_Op_free(&op);
  }
}

int main(int argc, char** argv) {
  MPI_Init(NULL, NULL);
  emulated = argc > 1 && strcmp(argv[1], "--emulated") == 0;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  const int sizes[] = {1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 17, kMostRanks};
  const int counts[] = {0, 1, kMostCount};
  for (int i = 0; i < 12 && sizes[i] <= world_size(); ++i) {
    size = sizes[i];
    // The ranks of a host are not consecutive in it.
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() < size ? 0 : MPI_UNDEFINED, world_rank() * 5 % 7, &comm);
    if (comm == MPI_COMM_NULL) continue;
    MPI_Comm_rank(comm, &rank);
    for (int variant = 0; variant < 12; ++variant) {
      count = counts[variant % 3];
      in_place = variant % 2;
      stride = 1 + variant / 6;
      type = stride == 1 ? MPI_INT : spaced;
      root = variant % 4 == 0 ? size - 1 : variant * 5 / 3 % size;
      check_all();
    }
    check_rounding();
    check_barrier();
    MPI_Comm_free(&comm);
  }
  MPI_Type_free(&spaced);
  MPI_Finalize();
  return 0;
}
