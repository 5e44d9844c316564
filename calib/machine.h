#pragma once

#include "job.h"
#include "options.h"

// Collective. Writes run.csv, ranks.csv and each node's topology, and returns the socket that this rank runs
// on.
int describe_machine(const Job* job, const Options* options);
