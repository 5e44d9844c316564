// Times one MPI_Alltoall on all ranks, from a common start, as the skeletons of examples/ time themselves.
#include <mpi.h>

#include "examples/skeleton.h"

int main(int argc, char** argv) {
  static int block = 1024;
  static const struct option_spec options[] = {{"block", 1, &block, "BYTES    for each peer (1024)"}, {0}};
  start(argc, argv, options);
  const size_t doubles = (size_t)block * world_size() / sizeof(double) + 1;
  double* buffers = allocate(2 * (double)doubles, false);

  const double started = start_clock();
  MPI_Alltoall(buffers, block, MPI_BYTE, buffers + doubles, block, MPI_BYTE, MPI_COMM_WORLD);
  finish(MPI_Wtime() - started, "block=%d", block);
}
