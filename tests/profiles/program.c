// Calls the functions that test_profiles.py writes rules for, and prints what came of each call.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OPAQUE __attribute__((noipa))

float library_norm(const double* x, int n);
void library_allocate(char** block, size_t size);

static int rank, real_calls;

// Two of the integers and one of the reals are on the stack.
OPAQUE double crowded(int a, double u, long b, float v, short c, int* d, char e, double w3, double w4,
                      double w5, double w6, double w7, double w8, int f, int g, double w9, int* status) {
  ++real_calls;
  *status = 7;
  return a + u + b + v + c + *d + e + w3 + w4 + w5 + w6 + w7 + w8 + f + g + w9;
}

// The compiler sees that this leaves most registers alone, and keeps the caller's values in them.
__attribute__((noinline, noclone)) static void frugal(int n) { real_calls += n; }

OPAQUE double keeps_registers(long a, long b, long c, double x, double y) {
  frugal((int)a);
  return a + b * c + x * y;
}

OPAQUE void spin(int milliseconds) {
  ++real_calls;
  const clock_t start = clock();
  while (clock() - start < milliseconds * (CLOCKS_PER_SEC / 1000)) {
    for (volatile int i = 0; i < 2000; ++i) continue;
  }
}

OPAQUE void talks(void) { MPI_Barrier(MPI_COMM_WORLD); }
OPAQUE void make_grid(char** block, size_t size) {
  library_allocate(block, size);
  (*block)[0] = 0;
}

// Prints the stretches of a new block that a message delivers.
static void show_delivered(const char* title, void (*allocate)(char**, size_t), size_t size) {
  char *block, *copy = calloc(size, 1);
  allocate(&block, size);
  memset(block, 1, size);
  MPI_Sendrecv(block, (int)size, MPI_BYTE, 0, 0, copy, (int)size, MPI_BYTE, 0, 0, MPI_COMM_SELF,
               MPI_STATUS_IGNORE);
  printf("%s:", title);
  for (size_t i = 0; i <= size; ++i)
    if ((i < size && copy[i]) != (i > 0 && copy[i - 1])) printf(" %zu", i);
  printf("\n");
  free(block);
  free(copy);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char* task = argv[1];
  int four = 4, status = -1;
  double result = 0;
  const double start = MPI_Wtime();
  if (!strcmp(task, "crowded"))
    for (int i = 0; i < atoi(argv[2]); ++i)
      result = crowded(-1, 0.5, 20, 0.25f, -3, &four, 'L', 3, 4, 5, 6, 7, 8, 600, 7000, 9.5, &status);
  if (!strcmp(task, "frugal")) result = keeps_registers(1, 2, 3, 0.5, 5);
  if (!strcmp(task, "library")) result = library_norm(&start, 1000 * (argc - 2));
  if (!strcmp(task, "spin"))
    for (int i = 0; i < 300; ++i) spin(2 + i % 2);
  if (!strcmp(task, "talks")) talks();
  if (!strcmp(task, "fold")) {
    show_delivered("grid", make_grid, 100000);
    show_delivered("small", make_grid, 1000);
    show_delivered("other", library_allocate, 100000);
  }
  printf("seconds=%.9f result=%.3f status=%d real_calls=%d\n", MPI_Wtime() - start, result, status,
         real_calls);
  MPI_Finalize();
}
