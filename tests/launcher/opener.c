// usage: opener WAY
//
// The last rank reads HPL.dat in that way, although no argument names it. Any other word opens nothing.
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What _FORTIFY_SOURCE turns open() and openat() into.
int __open_2(const char* path, int flags);
int __open64_2(const char* path, int flags);
int __openat_2(int folder, const char* path, int flags);
int __openat64_2(int folder, const char* path, int flags);

#define WAY(name, succeeds) \
  if (strcmp(way, name) == 0) return succeeds

static int open_input(const char* way, const char* path) {
  MPI_File file;
  WAY("open", open(path, O_RDONLY) >= 0);
  WAY("open64", open64(path, O_RDWR) >= 0);
  WAY("openat", openat(AT_FDCWD, path, O_RDONLY) >= 0);
  WAY("openat64", openat64(AT_FDCWD, path, O_RDONLY) >= 0);
  WAY("__open_2", __open_2(path, O_RDONLY) >= 0);
  WAY("__open64_2", __open64_2(path, O_RDONLY) >= 0);
  WAY("__openat_2", __openat_2(AT_FDCWD, path, O_RDONLY) >= 0);
  WAY("__openat64_2", __openat64_2(AT_FDCWD, path, O_RDONLY) >= 0);
  WAY("fopen", fopen(path, "r") != NULL);
  WAY("fopen64", fopen64(path, "a+") != NULL);
  WAY("freopen", freopen(path, "r", stdin) != NULL);
  WAY("freopen64", freopen64(path, "r", stdin) != NULL);
  WAY("MPI_File_open", MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file) == 0);
  WAY("system", system("cat HPL.dat >/dev/null") == 0);
  WAY("popen", pclose(popen("cat HPL.dat >/dev/null", "r")) == 0);
  WAY("dlopen", dlopen("./HPL.dat", RTLD_LAZY) != NULL);
  WAY("write-only", fopen(path, "a") != NULL);
  WAY("idle-child", system("true") == 0);
  return 1;
}

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) puts("started");
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1 && !open_input(argc > 1 ? argv[1] : "", "HPL.dat")) MPI_Abort(MPI_COMM_WORLD, 9);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) puts("went on");
  return MPI_Finalize();
}
