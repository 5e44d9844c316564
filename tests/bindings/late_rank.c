// The last rank sleeps for five seconds and writes a file. After MPI_Finalize, every rank must find it.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  void* memory = NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Alloc_mem(1 << 22, MPI_INFO_NULL, (void*)&memory);
  MPI_Free_mem(memory);
  if (rank == size - 1) {
    sleep(5);
    FILE* file = fopen("written", "w");
    if (!file || fclose(file) != 0) return 1;
  }
  MPI_Finalize();
  return access("written", F_OK) != 0;
}
