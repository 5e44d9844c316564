#include <stdlib.h>

float library_norm(const double* x, int n) { return n > 0 ? (float)x[n - 1] : 0; }

// The store keeps calloc() from being a tail call.
void library_allocate(char** block, size_t size) { *block = calloc(size, 1); }
