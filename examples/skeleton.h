// What the three skeletons of an atmospheric model share: options, the cutting of the grid, a buffer that
// may be folded, and the timing.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { X, Y, Z };

// Sets `numbers` from a value such as 28800x14400x256. With a `count` of 0 it is a flag, and sets one to 1.
struct option_spec {
  const char* name;
  int count;
  int* numbers;
  const char* help;
};

// The points of one axis that a rank holds.
struct part {
  int first, size;
};

// Starts MPI and reads the command line. The last of the options has no name.
void start(int argc, char** argv, const struct option_spec* options);

int world_rank(void);
int world_size(void);

// For a mistake that every rank sees. Ends the program with status 2.
__attribute__((noreturn, format(printf, 1, 2))) void usage_error(const char* format, ...);

// Lays the ranks out as processes[X] by processes[Y], within those limits. Unless the user has set it, the
// layout is the squarest one.
void arrange(int processes[2], int most_x, int most_y);

// The first parts are one point larger where `parts` does not divide `points`.
struct part part_of(int points, int parts, int index);

// Room for that many doubles, which must be the same number on every rank. Ends the run if the host cannot
// hold them all, or if they are `checked` but folded.
double* allocate(double count, bool checked);

// A different number for each point of the grid.
double value_at(const int grid[3], int x, int y, int z);

// Ends the run with status 1 unless the two are equal.
void expect(double found, double expected);

// Collective. Returns MPI_Wtime() once the set-up has left the network.
double start_clock(void);

// Collective. Prints the description and the longest time of any rank, and ends MPI.
__attribute__((format(printf, 2, 3))) void finish(double seconds, const char* format, ...);
