// For checks of simulated times on two hosts of slow_links.toml, with a bandwidth of 100 kB/s. An envelope or
// a short message takes 2 s there. A long one is a rendezvous, and takes 3 s.
#pragma once

#include <unistd.h>

#include "tests/support/check.h"

enum { kShort = 8, kLong = 100000 };

static double lap_began;

// Both ranks make progress, and then go on at the same time.
static inline void begin_lap(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  lap_began += 100;
  usleep((useconds_t)((lap_began - MPI_Wtime()) * 1e6));
}

#define CHECK_LAP(on_rank_0, on_rank_1) \
  CHECK_NEAR(MPI_Wtime() - lap_began, ((const double[]){on_rank_0, on_rank_1})[world_rank() != 0], 1e-3)
