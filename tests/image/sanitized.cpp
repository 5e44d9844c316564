// For AddressSanitizer: objects with constructors, and exceptions. With an argument, rank 1 uses what it
// deleted.
#include <mpi.h>

#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

std::vector<std::string> words{"made once for each rank, and too long to lie within the string"};

static void throw_from(int depth) {
  char guarded[40];
  std::snprintf(guarded, sizeof guarded, "%d", depth);
  if (depth > 0) throw_from(depth - 1);
  MPI_Barrier(MPI_COMM_WORLD);
  if (!words.empty()) throw std::runtime_error(guarded);
}

// Lies where the frames that an exception has left were.
[[gnu::noinline]] static int use_stack() {
  char wide[8192];
  std::memset(wide, 1, sizeof wide);
  return wide[words.size()];
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    throw_from(20);
  } catch (const std::runtime_error& error) {
    words.emplace_back(error.what());
  }
  int* volatile number = new int(use_stack());
  delete number;
  if (argc > 1 && rank == 1) *number = 2;  // deleted
  std::cout << "rank " + std::to_string(rank) + " has " + std::to_string(words.size()) + " words\n";
  MPI_Finalize();
}
