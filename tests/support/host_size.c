// Prints how many ranks share memory with this one; see name-mpich.
#include <mpi.h>
#include <stdio.h>

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm host;
  int size = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &size);
  MPI_Comm_free(&host);
  MPI_Finalize();
  printf("%d\n", size);
}
