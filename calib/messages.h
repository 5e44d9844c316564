#pragma once

#include <mpi.h>

#include "job.h"
#include "options.h"

// The ranks that measure messages between two nodes, or within one.
typedef struct {
  const char* name;
  int pairs;      // 0 if the job has no such link
  MPI_Comm team;  // the senders, then as many receivers; null on other ranks
  int member;     // this rank within the team, or -1. Member 0 leads: it draws, times and writes
  char *outgoing, *incoming;
  // The leader's:
  const Output* output;
  Random random;
  int largest;
  double latency, seconds_per_byte;  // rough, to choose delays and to keep the budget
  long samples;
} Link;

// The rank that leads both links.
int leading_rank(const Job* job);
// Collective. The output need be open on the leading rank only.
Link open_link(const Job* job, const Options* options, bool remote, const Output* output);
void close_link(Link* link);
bool is_in_first_pair(const Link* link);

// Each takes up to `count` samples of its operations, and returns at once on a rank that has no part in them.
// They start nothing after `seconds`, nor anything that would last beyond `seconds_at_most`.
void measure_pair(const Job* job, Link* link, int count, double seconds, double seconds_at_most);
void measure_streams(Link* link, int count, double seconds, double seconds_at_most);
