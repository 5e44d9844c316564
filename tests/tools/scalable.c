// scalable PATTERN SIDE STEPS: programs for emuscale to learn, whose work is a stated time, and so repeats.
// A SIDE of - is read from side.txt. Each start adds a line to the file that STARTS names.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "include/emu.h"

static int rank, ranks, side;
static char *outgoing, *incoming;

static void exchange_faces(MPI_Comm grid, int bytes) {
  MPI_Request requests[12];
  MPI_Status statuses[12];
  int count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    int peers[2];
    MPI_Cart_shift(grid, axis, 1, &peers[0], &peers[1]);
    for (int way = 0; way < 2; ++way) {
      MPI_Irecv(incoming + (size_t)count / 2 * bytes, bytes, MPI_BYTE, peers[way], way, grid,
                &requests[count]);
      MPI_Isend(outgoing, bytes, MPI_BYTE, peers[1 - way], way, grid, &requests[count + 1]);
      count += 2;
    }
  }
  MPI_Waitall(count, requests, statuses);
}

static int read_side(const char* word) {
  char line[32] = "";
  FILE* file = strcmp(word, "-") == 0 ? fopen("side.txt", "r") : NULL;
  if (file && fgets(line, sizeof line, file)) word = line;
  if (file) fclose(file);
  return (int)strtol(word, NULL, 10);
}

static void note_start(void) {
  FILE* file = rank == 0 && getenv("STARTS") ? fopen(getenv("STARTS"), "a") : NULL;
  if (!file) return;
  fprintf(file, "%d %d\n", ranks, side);
  fclose(file);
}

// As if the host were busy during the first run on 64 ranks, which takes away the folder that BUSY names.
static double slowness(void) {
  if (!getenv("BUSY")) return 1;
  int is_busy = rank == 0 && ranks == 64 && rmdir(getenv("BUSY")) == 0;
  MPI_Bcast(&is_busy, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return is_busy ? 64.0 / 27 : 1;
}

#define IS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int sides[3] = {0}, wraps[3] = {IS("torus"), IS("torus"), IS("torus")};
  MPI_Dims_create(ranks, 3, sides);
  if (IS("cubes") && sides[0] != sides[2]) MPI_Abort(MPI_COMM_WORLD, 3);
  // Then SIDE is that of the whole problem.
  side = read_side(argv[2]) / (IS("whole") ? sides[0] : 1);
  note_start();
  const int steps = (int)strtol(argv[3], NULL, 10), face = 8 * side * side;
  outgoing = emu_shared_malloc((size_t)face * (side + 6));
  incoming = emu_shared_malloc((size_t)face * (side + 6));
  MPI_Comm grid, row = MPI_COMM_SELF;
  MPI_Cart_create(MPI_COMM_WORLD, 3, sides, wraps, 0, &grid);
  if (IS("rows")) MPI_Comm_split(MPI_COMM_WORLD, rank / sides[2], rank, &row);

  const int shares = IS("pairs") ? ranks : IS("late") && rank >= 20 ? 5 : 1;
  const double work = 1e-8 * side * side * side * shares * slowness();
  for (int step = 0; step < steps; ++step) {
    emu_inject_seconds(work * (1 + step % 7 / 20.0));
    exchange_faces(grid, face);
    if (IS("rows")) MPI_Bcast(outgoing, face, MPI_BYTE, 0, row);
    if (IS("transposition"))
      MPI_Alltoall(outgoing, face * side / ranks, MPI_BYTE, incoming, face * side / ranks, MPI_BYTE,
                   MPI_COMM_WORLD);
    for (int iteration = 0; IS("converging") && iteration < side; ++iteration) MPI_Barrier(MPI_COMM_WORLD);
    double sum = 0;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
