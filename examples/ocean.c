// Heat sinking into an ocean with islands: an ordinary stencil code, for the manual's tutorial on profiles.
//
// Each rank has a square of water columns, and the squares form a ring from south to north. Only the columns
// that are not land are computed and exchanged, so the list of them decides the sizes of the messages.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A profile can only name what the compiler has left as a function.
#define NOT_INLINED __attribute__((noinline))

enum { kLevels = 32, kLargestSide = 40000 };

typedef double Column[kLevels];

static int rank, ranks;
static int side;   // of the square
static int width;  // of a row in memory, with a halo column at each end

static void* checked(void* allocation) {
  if (allocation) return allocation;
  fprintf(stderr, "ocean: rank %d is out of memory\n", rank);
  MPI_Abort(MPI_COMM_WORLD, 1);
  return NULL;
}

NOT_INLINED Column* new_field(void) { return checked(calloc((size_t)width * width, sizeof(Column))); }

// In rising order. Each rank has islands of its own.
NOT_INLINED int* list_wet_columns(int* count) {
  int* wet = checked(malloc(sizeof(int) * side * side));
  *count = 0;
  for (int y = 1; y <= side; ++y)
    for (int x = 1; x <= side; ++x)
      if ((x + y) % (5 + rank % 7) != 0) wet[(*count)++] = y * width + x;
  return wet;
}

NOT_INLINED void diffuse(Column* next, Column* now, const int* wet, int count) {
  for (int i = 0; i < count; ++i) {
    const int at = wet[i];
    next[at][0] = 20;  // the sun warms the surface
    for (int z = 1; z < kLevels - 1; ++z)
      next[at][z] = 0.4 * now[at][z] + 0.1 * (now[at][z - 1] + now[at][z + 1] + now[at - 1][z] +
                                              now[at + 1][z] + now[at - width][z] + now[at + width][z]);
  }
}

// A column travels with its place in the row, since the neighbour does not know our islands.
struct parcel {
  long x;
  Column column;
};

static void pass_row(Column* field, const int* wet, int count, int northward, struct parcel* parcels) {
  const int edge = northward ? side : 1, halo = northward ? 0 : side + 1;
  int sent = 0;
  for (; sent < count && sent < side; ++sent) {
    const int at = wet[northward ? count - 1 - sent : sent];
    if (at / width != edge) break;
    parcels[sent].x = at % width;
    memcpy(parcels[sent].column, field[at], sizeof(Column));
  }

  const int north = (rank + 1) % ranks, south = (rank + ranks - 1) % ranks, size = sizeof *parcels;
  struct parcel* incoming = parcels + side;
  MPI_Status status;
  MPI_Sendrecv(parcels, sent * size, MPI_BYTE, northward ? north : south, 0, incoming, side * size, MPI_BYTE,
               northward ? south : north, 0, MPI_COMM_WORLD, &status);
  int bytes = 0;
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  for (int i = 0; i < bytes / size; ++i)
    memcpy(field[halo * width + incoming[i].x], incoming[i].column, sizeof(Column));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int steps = 0;
  char rest = 0;
  if (argc != 3 || sscanf(argv[1], "%9d%c", &side, &rest) != 1 ||
      sscanf(argv[2], "%9d%c", &steps, &rest) != 1 || side < 2 || side > kLargestSide || steps < 1) {
    if (rank == 0) fprintf(stderr, "Usage: ocean SIDE STEPS, with a SIDE from 2 to %d\n", kLargestSide);
    MPI_Finalize();
    return 2;
  }
  width = side + 2;

  Column *now = new_field(), *next = new_field();
  int count = 0;
  int* wet = list_wet_columns(&count);
  struct parcel* parcels = checked(malloc(2 * sizeof *parcels * side));

  MPI_Barrier(MPI_COMM_WORLD);
  const double started = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    pass_row(now, wet, count, 1, parcels);
    pass_row(now, wet, count, 0, parcels);
    diffuse(next, now, wet, count);
    Column* const old = now;
    now = next;
    next = old;
  }
  double warmest = now[wet[count / 2]][1];
  MPI_Allreduce(MPI_IN_PLACE, &warmest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0)
    printf("ocean ranks=%d side=%d steps=%d warmest=%.6f seconds=%.4g\n", ranks, side, steps, warmest,
           MPI_Wtime() - started);

  free(parcels);
  free(wet);
  free(next);
  free(now);
  MPI_Finalize();
  return 0;
}
