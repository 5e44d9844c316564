// A program and the libraries that it opens, each of which the default privatization must treat in another
// way.
#include <dlfcn.h>
#include <string.h>

#if defined(LARGE)
// It is worth copying.
int large[8192];
int* variable(void) { return large; }

#elif defined(FIXED)
// Its thread-local pointer keeps it from being copied, but it uses the library above.
extern int large[];
int* variable(void);
static int own;
static __thread int* volatile to_own = &own;
int* through_table(void) { return to_own == &own ? large : 0; }
int* through_call(void) { return variable(); }

#elif defined(LAZY)
// It cannot be bound until LATE has been opened.
int* late_variable(void);
int* variable(void);
int* through_late(void) { return late_variable(); }
int* through_earlier(void) { return variable(); }

#elif defined(LATE)
static int late[8192];
int* late_variable(void) { return late; }

#else
#include <mpi.h>

#include "tests/support/check.h"

static int* ask(void* library, const char* function) { return ((int* (*)(void))dlsym(library, function))(); }

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  void* large = dlopen("./liblarge.so", RTLD_LAZY);
  void* fixed = dlopen("./libfixed.so", RTLD_LAZY);
  void* lazy = dlopen("./liblazy.so", RTLD_LAZY);
  void* late = dlopen("./liblate.so", RTLD_LAZY | RTLD_GLOBAL);
  CHECK(large && fixed && lazy && late && !dlerror());
  int *first = ask(large, "variable"), *second = ask(late, "late_variable");
  *first = rank;
  *second = -rank;
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(*first == rank && *second == -rank && dlsym(large, "large") == first);
  CHECK(ask(fixed, "through_table") == first && ask(fixed, "through_call") == first);
  CHECK(ask(lazy, "through_earlier") == first && ask(lazy, "through_late") == second);

  int* of_first_rank = first;
  MPI_Bcast(&of_first_rank, sizeof of_first_rank, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank > 0 && argc > 1) CHECK((first != of_first_rank) == (strcmp(argv[1], "copied") == 0));
  return MPI_Finalize();
}
#endif
