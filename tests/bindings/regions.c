// Follows its arguments, in order:
//   +NAME, -NAME  begin and end a region      pLEVEL    MPI_Pcontrol
//   sSECONDS      compute for that long       rSECONDS  the same, times the rank
//   b             a barrier                   0         only rank 0 goes on
#include <mpi.h>

#include "include/emu.h"

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 1; i < argc; ++i) {
    const char kind = argv[i][0];
    const char* rest = argv[i] + 1;
    if (kind == '+') emu_region_begin(rest);
    if (kind == '-') emu_region_end(rest);
    if (kind == 'p') MPI_Pcontrol((int)strtol(rest, NULL, 10));
    if (kind == 's') emu_inject_seconds(strtod(rest, NULL));
    if (kind == 'r') emu_inject_seconds(strtod(rest, NULL) * rank);
    if (kind == 'b') MPI_Barrier(MPI_COMM_WORLD);
    if (kind == '0' && rank != 0) break;
  }
  MPI_Finalize();
  return 0;
}
