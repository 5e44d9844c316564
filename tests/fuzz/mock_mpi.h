// An MPI of three ranks that only reads its arguments, so that ASan sees an array that is too short.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define UNUSED __attribute__((unused))

void start_mock_mpi(int rank);
void note(const void* bytes, size_t size);
uint64_t digest_of_calls(void);  // and of all that was noted; never 0
