// The wide halo exchange of a semi-Lagrangian scheme, on a grid that is periodic in x and y.
//
// A sweep along x fills the left and right halos. A sweep along y then sends rows that include those, which
// fills the corners too. Where the halo is wider than a neighbour, the rest comes from the ranks beyond it.
#include <mpi.h>
#include <stdlib.h>

#include "skeleton.h"

static int grid[3] = {28800, 14400, 256};
static int processes[2];
static int width = 20;
static int check;

// A rank's points and their halo, stored as [y][x][z].
struct field {
  int place[2];  // among the processes
  struct part own[2];
  double* points;
};

static int smaller(int a, int b) { return a < b ? a : b; }
static int wrapped(int index, int size) { return (index % size + size) % size; }

// The doubles from one point to the next along that axis.
static MPI_Aint stride(const struct field* field, int axis) {
  return (MPI_Aint)grid[Z] * (axis == X ? 1 : field->own[X].size + 2 * width);
}

// What a sweep sends for each position on its axis. Successive ones follow each other along that axis.
static MPI_Datatype make_slice(const struct field* field, int axis) {
  const int columns = axis == X ? field->own[Y].size : field->own[X].size + 2 * width;
  const MPI_Aint bytes = sizeof(double);
  MPI_Datatype spread, slice;
  MPI_Type_create_hvector(columns, grid[Z], stride(field, 1 - axis) * bytes, MPI_DOUBLE, &spread);
  MPI_Type_create_resized(spread, 0, stride(field, axis) * bytes, &slice);
  MPI_Type_free(&spread);
  MPI_Type_commit(&slice);
  return slice;
}

static int rank_at(const struct field* field, int axis, int distance) {
  int place[2] = {field->place[X], field->place[Y]};
  place[axis] = wrapped(place[axis] + distance, processes[axis]);
  return place[Y] * processes[X] + place[X];
}

static int size_at(const struct field* field, int axis, int distance) {
  return part_of(grid[axis], processes[axis], wrapped(field->place[axis] + distance, processes[axis])).size;
}

static void sweep(const struct field* field, int axis) {
  MPI_Datatype slice = make_slice(field, axis);
  const MPI_Aint step = stride(field, axis);
  double* first_own = field->points + width * step + (axis == X ? width * stride(field, Y) : 0);
  const int own = field->own[axis].size;

  const int farthest = (width - 1) / (grid[axis] / processes[axis]) + 1;
  MPI_Request requests[4 * farthest];
  int count = 0;
  for (int side = -1; side <= 1; side += 2) {
    // `between` counts the slices of nearer ranks. A tag is the side on which the sender sees the receiver.
    for (int distance = side, between = 0; between < width; distance += side) {
      const int peer = rank_at(field, axis, distance), theirs = size_at(field, axis, distance);
      const int received = smaller(theirs, width - between), sent = smaller(own, width - between);
      MPI_Irecv(first_own + (side < 0 ? -between - received : own + between) * step, received, slice, peer,
                side < 0, MPI_COMM_WORLD, &requests[count++]);
      MPI_Isend(first_own + (side < 0 ? 0 : own - sent) * step, sent, slice, peer, side > 0, MPI_COMM_WORLD,
                &requests[count++]);
      between += theirs;
    }
  }
  for (int i = 0; i < count; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  MPI_Type_free(&slice);
}

// Writes the rank's own points and blanks the halo, or else verifies both.
static void visit(const struct field* field, bool write) {
  const struct part* own = field->own;
  double* next = field->points;
  for (int y = -width; y < own[Y].size + width; ++y)
    for (int x = -width; x < own[X].size + width; ++x)
      for (int z = 0; z < grid[Z]; ++z, ++next) {
        const bool is_own = x >= 0 && x < own[X].size && y >= 0 && y < own[Y].size;
        const double value =
            value_at(grid, wrapped(own[X].first + x, grid[X]), wrapped(own[Y].first + y, grid[Y]), z);
        write ? (void)(*next = is_own ? value : -1) : expect(*next, value);
      }
}

int main(int argc, char** argv) {
  static const struct option_spec options[] = {
      {"grid", 3, grid, "NXxNYxNZ      the points of the grid (28800x14400x256)"},
      {"processes", 2, processes, "CXxCY    the ranks along x and along y (as square as fits)"},
      {"width", 1, &width, "POINTS       of the halo (20)"},
      {"check", 0, &check, "             send real data, and verify where it lands"},
      {0}};
  start(argc, argv, options);
  arrange(processes, grid[X], grid[Y]);
  if (width > smaller(grid[X], grid[Y]))
    usage_error("a halo of %d points is wider than the grid. Use --width %d or less.", width,
                smaller(grid[X], grid[Y]));

  struct field field = {.place = {world_rank() % processes[X], world_rank() / processes[X]}};
  double largest = grid[Z];
  for (int axis = X; axis <= Y; ++axis) {
    field.own[axis] = part_of(grid[axis], processes[axis], field.place[axis]);
    largest *= part_of(grid[axis], processes[axis], 0).size + 2 * width;
  }
  field.points = allocate(largest, check);
  if (check) visit(&field, true);

  const double started = start_clock();
  sweep(&field, X);
  sweep(&field, Y);
  const double seconds = MPI_Wtime() - started;

  if (check) visit(&field, false);
  free(field.points);
  finish(seconds, "grid=%dx%dx%d processes=%dx%d width=%d", grid[X], grid[Y], grid[Z], processes[X],
         processes[Y], width);
}
