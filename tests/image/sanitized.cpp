// For AddressSanitizer: objects with constructors, and exceptions. With an argument, rank 1 uses what it
// deleted.
#include <mpi.h>

#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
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

// A non-blocking collective calls this on a stack of its own.
static void add(void* operand, void* sum, int*, MPI_Datatype*) {
  try {
    throw *static_cast<int*>(operand);
  } catch (int number) {
    *static_cast<int*>(sum) += number * use_stack();
  }
}

static void throw_across_barrier() {
  try {
    throw_from(20);
  } catch (const std::runtime_error& error) {
    words.emplace_back(error.what());
  }
  use_stack();
}

int main(int argc, char** argv) {
  int rank = 0, provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  throw_across_barrier();
  std::thread(throw_across_barrier).join();
  MPI_Op operation;
  MPI_Request request;
  MPI_Op_create(add, true, &operation);
  MPI_Iallreduce(MPI_IN_PLACE, &provided, 1, MPI_INT, operation, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  int* volatile number = new int(use_stack());
  delete number;
  if (argc > 1 && rank == 1) *number = 2;  // deleted
  std::cout << "rank " + std::to_string(rank) + " has " + std::to_string(words.size()) + " words\n";
  MPI_Finalize();
}
