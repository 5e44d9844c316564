// Stands in for the shim in the launcher's tests, and shows that the loader found it.
#include <stdio.h>

__attribute__((constructor)) static void announce(void) { fputs("shim loaded\n", stderr); }
