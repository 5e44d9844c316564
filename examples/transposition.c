// The transpositions of a spectral transform, from grid-point space to spectral space.
//
// The ranks form cy rows of cx. At each stage one axis of the grid is whole on every rank, so that a
// transform along it is local; another is cut among the ranks of a row, and the third among those of a
// column. A transposition cuts the whole axis and joins another, with one MPI_Alltoallv in every row or
// column.
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

#include "skeleton.h"

enum { kRow, kColumn };

struct transposition {
  int cut, joined, kept;  // axes
  int among;
};

static const struct transposition kTranspositions[] = {{Z, X, Y, kRow}, {X, Y, Z, kColumn}, {Y, Z, X, kRow}};

static int grid[3] = {28800, 14400, 256};
static int processes[2];
static int check;

static int smaller(int a, int b) { return a < b ? a : b; }

// Points are stored with the joined axis slowest and the kept one fastest, whoever they are for.
static double* visit_block(const struct transposition* step, struct part cut, struct part joined,
                           struct part kept, double* next, bool write) {
  int at[3];
  for (at[step->joined] = joined.first; at[step->joined] < joined.first + joined.size; ++at[step->joined])
    for (at[step->cut] = cut.first; at[step->cut] < cut.first + cut.size; ++at[step->cut])
      for (at[step->kept] = kept.first; at[step->kept] < kept.first + kept.size; ++at[step->kept], ++next) {
        const double value = value_at(grid, at[X], at[Y], at[Z]);
        write ? (void)(*next = value) : expect(*next, value);
      }
  return next;
}

// `held` is what this rank has of each axis, before and after.
static void transpose(const struct transposition* step, MPI_Comm comm, struct part held[3], double* outgoing,
                      double* incoming) {
  int me, peers;
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &peers);
  const struct part before = held[step->joined], after = part_of(grid[step->cut], peers, me);
  const struct part kept = held[step->kept], whole = {0, grid[step->joined]};

  // Counted in doubles, a rank's share could overflow an int; it is counted in lines along the kept axis.
  MPI_Datatype line;
  MPI_Type_contiguous(kept.size, MPI_DOUBLE, &line);
  MPI_Type_commit(&line);

  // On the stack, where nothing is folded.
  int send_counts[peers], send_offsets[peers], receive_counts[peers], receive_offsets[peers];
  double* next = outgoing;
  for (int peer = 0; peer < peers; ++peer) {
    const struct part sent = part_of(grid[step->cut], peers, peer);
    const struct part received = part_of(grid[step->joined], peers, peer);
    send_counts[peer] = sent.size * before.size;
    send_offsets[peer] = sent.first * before.size;
    receive_counts[peer] = received.size * after.size;
    receive_offsets[peer] = received.first * after.size;
    if (check) next = visit_block(step, sent, before, kept, next, true);
  }
  MPI_Alltoallv(outgoing, send_counts, send_offsets, line, incoming, receive_counts, receive_offsets, line,
                comm);
  if (check) visit_block(step, after, whole, kept, incoming, false);

  MPI_Type_free(&line);
  held[step->cut] = after;
  held[step->joined] = whole;
}

// The most doubles that any rank holds at any stage.
static double largest_share(void) {
  double largest = 0;
  for (int i = 0; i < 3; ++i) {
    const struct transposition* step = &kTranspositions[i];
    const int peers = processes[step->among], others = processes[1 - step->among];
    const double before = (double)grid[step->cut] * part_of(grid[step->joined], peers, 0).size;
    const double after = (double)grid[step->joined] * part_of(grid[step->cut], peers, 0).size;
    const double lines = before > after ? before : after;
    if (lines > INT_MAX)
      usage_error("a rank would hold %.0f lines of the grid, more than MPI can count. Use more ranks.",
                  lines);
    const double share = lines * part_of(grid[step->kept], others, 0).size;
    if (share > largest) largest = share;
  }
  return largest;
}

int main(int argc, char** argv) {
  static const struct option_spec options[] = {
      {"grid", 3, grid, "NXxNYxNZ      the points of the grid (28800x14400x256)"},
      {"processes", 2, processes, "CXxCY    the ranks in a row, and in a column (as square as fits)"},
      {"check", 0, &check, "             send real data, and verify where it lands"},
      {0}};
  start(argc, argv, options);
  arrange(processes, smaller(grid[Z], smaller(grid[X], grid[Y])), smaller(grid[X], grid[Y]));
  const double share = largest_share();
  double* buffers = allocate(2 * share, check);

  const int in_row = world_rank() % processes[X], in_column = world_rank() / processes[X];
  MPI_Comm comms[2];
  MPI_Comm_split(MPI_COMM_WORLD, in_column, in_row, &comms[kRow]);
  MPI_Comm_split(MPI_COMM_WORLD, in_row, in_column, &comms[kColumn]);
  struct part held[3] = {
      part_of(grid[X], processes[X], in_row), part_of(grid[Y], processes[Y], in_column), {0, grid[Z]}};

  const double started = start_clock();
  for (int i = 0; i < 3; ++i)
    transpose(&kTranspositions[i], comms[kTranspositions[i].among], held, buffers, buffers + (size_t)share);
  const double seconds = MPI_Wtime() - started;

  MPI_Comm_free(&comms[kRow]);
  MPI_Comm_free(&comms[kColumn]);
  free(buffers);
  finish(seconds, "grid=%dx%dx%d processes=%dx%d", grid[X], grid[Y], grid[Z], processes[X], processes[Y]);
}
