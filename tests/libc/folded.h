// Tells folded memory from real memory as a program can: ranks that write it overwrite each other.
#pragma once

#include <string.h>

#include "tests/support/check.h"

// Collective, for two ranks or more, which have all allocated alike.
static inline int is_folded(void* block, size_t size) {
  volatile char* bytes = (volatile char*)block;
  const char own = (char)(1 + world_rank());
  MPI_Barrier(MPI_COMM_WORLD);
  bytes[0] = own;
  bytes[size - 1] = own;
  MPI_Barrier(MPI_COMM_WORLD);
  int overwritten = bytes[0] != own || bytes[size - 1] != own;
  MPI_Allreduce(MPI_IN_PLACE, &overwritten, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return overwritten;
}
