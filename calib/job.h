// What all the measurements share: where the ranks are, errors, output files, time and random numbers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
  int rank, ranks;
  int nodes;
  int* node_of;  // by rank; nodes are numbered in the order of their first ranks
  int rank_on_node, ranks_on_node;
  // False under `emurun --compute ignore`, where only calls that have a model move the clock.
  bool own_code_takes_time;
} Job;

// Collective.
Job join_job(void);
int world_rank(void);

// Notes a mistake, of which a rank keeps the first. It must go on to the collective stop_on_complaint(),
// which prints one rank's and ends all with status 2: a thousand ranks give one message, and no launcher's
// banner about an abort.
void complain(const char* format, ...) __attribute__((format(printf, 1, 2)));
void stop_on_complaint(void);
// A line on standard error, from this rank.
void say(const char* format, ...) __attribute__((format(printf, 1, 2)));

// Zeroed. Aborts the job on failure.
void* allocate(size_t count, size_t size);

enum { kLongestPath = 4352 };

typedef struct {
  FILE* stream;
  char path[kLongestPath];
} Output;

// Collective. Creates the folder on every node, and stops if it holds measurements.
void claim_folder(const char* folder);
// Complains rather than replace a file; the stream is then null.
Output create_output(const char* folder, const char* name_format, ...) __attribute__((format(printf, 2, 3)));
// Hands the text to the system at once, so that it outlives a killed job. Aborts the job on failure.
void record(const Output* output, const char* format, ...) __attribute__((format(printf, 2, 3)));
void close_output(Output* output);

// Stays out of MPI, so that it makes no progress on messages.
void let_time_pass(const Job* job, double seconds);

typedef struct {
  uint64_t state;
} Random;

Random random_stream(uint64_t seed, int stream);
double draw_fraction(Random* random);
// Both include their bounds. The second is uniform in the logarithm.
int draw_uniform(Random* random, int least, int most);
int draw_exponential(Random* random, int least, int most);
