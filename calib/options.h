#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  const char* folder;
  const char* powercap;  // null for the system's
  double budget;         // seconds
  int samples;           // of each operation on each link, and of each family of kernel calls on each rank
  int largest_message;
  double matrix_bytes;
  uint64_t seed;
  bool busy;
  bool messages;
  bool kernels;
} Options;

// Collective. Ends the program after --help or a mistake.
Options parse_options(int argc, char** argv);
