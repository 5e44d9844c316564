// sends COUNT BYTES: rank 0 sends to the last rank, then prints a half in the user's locale, and every host.
#include <locale.h>

#include "tests/support/check.h"

enum { kMostRanks = 16 };

int main(int argc, char** argv) {
  CHECK(argc == 3 && setlocale(LC_ALL, ""));
  MPI_Init(NULL, NULL);
  const int bytes = (int)strtol(argv[2], NULL, 10);
  const int last = world_size() - 1;
  char* data = calloc(bytes, 1);
  for (long left = strtol(argv[1], NULL, 10); left > 0; --left) {
    if (world_rank() == 0) MPI_Send(data, bytes, MPI_CHAR, last, 0, MPI_COMM_WORLD);
    if (world_rank() == last) MPI_Recv(data, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  free(data);

  char name[MPI_MAX_PROCESSOR_NAME] = "";
  char names[kMostRanks][MPI_MAX_PROCESSOR_NAME];
  CHECK(world_size() <= kMostRanks);
  MPI_Get_processor_name(name, &(int){0});
  MPI_Gather(name, sizeof name, MPI_CHAR, names, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
  if (world_rank() == 0) printf("%.1f\n", 0.5);
  for (int rank = 0; world_rank() == 0 && rank <= last; ++rank) puts(names[rank]);
  MPI_Finalize();
  return 0;
}
