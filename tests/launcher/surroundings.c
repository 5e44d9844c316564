// Each rank prints what its arguments ask for: "folder", "host", "lines", or the value of a variable.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 1; i < argc; ++i) {
    char text[4096];
    const char* value = getenv(argv[i]);
    if (strcmp(argv[i], "folder") == 0) value = getcwd(text, sizeof text);
    if (strcmp(argv[i], "host") == 0 && gethostname(text, sizeof text) == 0) value = text;
    if (strcmp(argv[i], "lines") == 0) {
      fputs("one\n\nthree\n", stdout);
      fputs("error\n", stderr);
    } else {
      printf("%d %s=%s\n", rank, argv[i], value ? value : "(unset)");
    }
  }
  MPI_Finalize();
  return 0;
}
