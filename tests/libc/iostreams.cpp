// Odd ranks detach the C++ streams from stdio. With an argument, all ranks read a word.
#include <iostream>
#include <string>

#include "tests/support/check.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  if (rank % 2 == 1) std::ios::sync_with_stdio(false);
  std::string word = "nothing";
  if (argc > 1) std::cin >> word;
  std::cout << rank << " read " << std::flush;
  if (rank == 0) std::cout << std::hex;
  MPI_Barrier(MPI_COMM_WORLD);
  std::cout << word << ' ' << 255 << '\n';
  MPI_Finalize();
}
