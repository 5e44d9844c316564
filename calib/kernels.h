#pragma once

#include "job.h"
#include "options.h"
#include "workspace.h"

typedef struct {
  const Family* family;
  double seconds, work;  // so far; work is the sum of m * n * k
  int samples_this_turn;
} Tally;

// One rank's measurement of kernels.
typedef struct {
  Workspace workspace;
  Tally tallies[64];
  int families;
  double longest_call;
  Random random;
  Output output;
  int node, socket;
  long samples;
} Kernels;

// Left alone, OpenBLAS would start a thread for every core in every rank.
void default_to_one_thread(void);
// Collective. With `--only messages`, it prepares just what keep_busy() needs.
void open_kernels(Kernels* kernels, const Job* job, const Options* options, int socket);
void close_kernels(Kernels* kernels);
// Takes up to `count` samples of each family, within about that time.
void measure_kernels(Kernels* kernels, int count, double seconds);
// One dgemm of a few milliseconds.
void keep_busy(Kernels* kernels);
