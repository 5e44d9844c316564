// Makes the HPL inside HPC Challenge behave as netlib's does, without a change to its sources.
//
// There HPL is a subroutine, HPL_main, which reads hpccinf.txt, always appends to hpccoutf.txt, and
// runs a default problem when its input is bad. The linker's --wrap=fopen sends both files here.

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kLineLength = 256, kStandardOutput = 6, kStandardError = 7 };

int HPL_main(int argc, char** argv, void* best_run, int* failure);
FILE* __real_fopen(const char* path, const char* mode);

static FILE* open_or_abort(const char* path, const char* mode) {
  FILE* file = __real_fopen(path, mode);
  if (file == NULL) {
    fprintf(stderr, "xhpl: cannot open %s in the current folder: %s\n", path, strerror(errno));
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return file;
}

// The third line of HPL.dat names a file, and the fourth says whether to use it.
static FILE* open_output(void) {
  FILE* input = open_or_abort("HPL.dat", "r");
  char line[kLineLength];
  char name[kLineLength] = "";
  int device = kStandardOutput;
  for (int number = 1; number <= 4 && fgets(line, sizeof line, input) != NULL; ++number) {
    if (number == 3) sscanf(line, "%255s", name);
    if (number == 4) device = atoi(line);
  }
  fclose(input);
  if (device == kStandardOutput) return stdout;
  if (device == kStandardError) return stderr;
  return open_or_abort(name, "w");
}

FILE* __wrap_fopen(const char* path, const char* mode) {
  if (strcmp(path, "hpccinf.txt") == 0) return open_or_abort("HPL.dat", mode);
  if (strcmp(path, "hpccoutf.txt") == 0) return open_output();
  return __real_fopen(path, mode);
}

// Every rank calls this once HPL has said what is wrong with its input. We need none of the arguments.
int HPCC_Defaults(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) fputs("xhpl: illegal input in file HPL.dat\n", stderr);
  MPI_Finalize();
  exit(1);
}

int main(int argc, char** argv) {
  // Room for an HPL_RuntimeData (104 bytes), where HPL keeps its fastest run for HPC Challenge's report.
  double best_run[32] = {0};
  int failure = 0;
  MPI_Init(&argc, &argv);
  HPL_main(argc, argv, best_run, &failure);
  MPI_Finalize();
  return 0;  // as netlib's does, even when a residual check failed
}
