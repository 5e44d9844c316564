// one_call COLLECTIVE BYTES [ROOT] makes that one call, with so many bytes in the buffer or in each block.
#include <string.h>

#include "tests/support/check.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const char* name = argv[1];
  const int n = atoi(argv[2]);
  const int root = argc > 3 ? atoi(argv[3]) : 0;
  const int has_blocks = strstr(name, "gather") || strstr(name, "scatter") || strstr(name, "alltoall");
  const int blocks = has_blocks ? world_size() : 1;
  char* in = calloc(blocks, n + 1);
  char* out = calloc(blocks, n + 1);
  int* counts = calloc(blocks, sizeof(int));
  int* starts = calloc(blocks, sizeof(int));
  for (int i = 0; i < blocks; ++i) {
    counts[i] = n;
    starts[i] = i * n;
  }
  const MPI_Comm world = MPI_COMM_WORLD;
  const MPI_Datatype byte = MPI_BYTE;
#define IS(text) (strcmp(name, text) == 0)
  if (IS("barrier")) MPI_Barrier(world);
  if (IS("bcast")) MPI_Bcast(in, n, byte, root, world);
  if (IS("gather")) MPI_Gather(in, n, byte, out, n, byte, root, world);
  if (IS("scatter")) MPI_Scatter(in, n, byte, out, n, byte, root, world);
  if (IS("allgather")) MPI_Allgather(in, n, byte, out, n, byte, world);
  if (IS("alltoall")) MPI_Alltoall(in, n, byte, out, n, byte, world);
  if (IS("alltoall_in_place")) MPI_Alltoall(MPI_IN_PLACE, n, byte, out, n, byte, world);
  if (IS("alltoallv")) MPI_Alltoallv(in, counts, starts, byte, out, counts, starts, byte, world);
  if (IS("reduce")) MPI_Reduce(in, out, n, byte, MPI_BOR, root, world);
  if (IS("allreduce")) MPI_Allreduce(in, out, n, byte, MPI_BOR, world);
  if (IS("reduce_scatter")) MPI_Reduce_scatter(in, out, counts, byte, MPI_BOR, world);
  if (IS("scan")) MPI_Scan(in, out, n, byte, MPI_BOR, world);
  if (IS("gatherv")) MPI_Gatherv(in, n, byte, out, counts, starts, byte, root, world);
  MPI_Request request = MPI_REQUEST_NULL;
  if (IS("ialltoall")) MPI_Ialltoall(in, n, byte, out, n, byte, world, &request);
  if (IS("iallreduce")) MPI_Iallreduce(in, out, n, byte, MPI_BOR, world, &request);
  if (IS("ibcast")) MPI_Ibcast(in, n, byte, root, world, &request);
  if (request != MPI_REQUEST_NULL) MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
