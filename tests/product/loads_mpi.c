// Is not linked with MPI. loads_mpi LIBRARY opens MPICH or a plug-in, after reading a word and leaving
// traces.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#define FIND(library, name) ((__typeof__(&(name)))dlsym(library, #name))

int main(int argc, char** argv) {
  char word[16] = "nothing";
  if (argc != 2 || scanf("%15s", word) == 0) return 2;
  printf("early\n");
  fflush(stdout);
  FILE* log = fopen("log", "a");
  fputs("started\n", log);
  fclose(log);

  void* library = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  int rank = -1, sum = -1;
  int (*plugin)(int*) = (int (*)(int*))dlsym(library, "sum_of_ranks");
  if (plugin) {
    sum = plugin(&rank);
  } else {
    FIND(library, MPI_Init)(&argc, &argv);
    FIND(library, MPI_Comm_rank)(MPI_COMM_WORLD, &rank);
    FIND(library, MPI_Allreduce)(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    FIND(library, MPI_Finalize)();
  }
  printf("rank %d sum %d read %s\n", rank, sum, word);
  return 0;
}
