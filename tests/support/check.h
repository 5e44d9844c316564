// For MPI programs that check their own results, and so can run under mpiexec as well as under emurun.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check_at(int holds, const char* condition, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
  exit(1);
}

#define CHECK(condition) check_at(!!(condition), #condition, __FILE__, __LINE__)

static inline void check_near_at(double value, double expected, double margin, const char* what,
                                 const char* file, int line) {
  if (value >= expected - margin && value <= expected + margin) return;
  fprintf(stderr, "%s:%d: %s is %.9g, not %.9g within %.3g\n", file, line, what, value, expected, margin);
  exit(1);
}

#define CHECK_NEAR(value, expected, margin) check_near_at(value, expected, margin, #value, __FILE__, __LINE__)

static inline int world_rank(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

static inline int world_size(void) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}
