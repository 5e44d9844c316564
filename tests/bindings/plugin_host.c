// Runs the main() of the library that its last argument names, which brings a BLAS that is private to it.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  // The call makes this an MPI program in its own right.
  int initialized;
  MPI_Initialized(&initialized);
  void* plugin = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
  if (!plugin) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  return ((int (*)(int, char**))dlsym(plugin, "main"))(argc, argv);
}
