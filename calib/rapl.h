// Reads the energy of a node's processors and memory from Linux's powercap, which offers RAPL's counters.
#pragma once

#include "job.h"

enum { kMostZones = 64 };

typedef struct {
  int count;
  struct {
    char path[kLongestPath];
    double range;  // at which it wraps
    double last;
  } zones[kMostZones];
} Rapl;

// Null if there are no counters, or if one cannot be read; the second is said. Free it.
Rapl* open_rapl(const char* folder);

// Since the last call, which is recent enough for each counter to have wrapped once at most. NaN on failure.
double joules_since_last(Rapl* rapl);
