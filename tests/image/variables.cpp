// Globals, thread-locals, constructors and exceptions belong to each rank, in every kind of object.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "tests/image/state.h"
#include "tests/support/check.h"

#define PLACE "program"
#include "tests/image/state.inc"

namespace {

void check(const Probe& probe, int rank) {
  CHECK(probe.holds(-1));
  probe.store(rank);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(probe.holds(rank));
  try {
    probe.fail();
    CHECK(false);
  } catch (const std::runtime_error&) {
    return;
  }
}

// The exception being handled is a thread-local of the C++ runtime.
void check_exception_in_flight(int rank) {
  try {
    throw std::out_of_range(std::to_string(rank));
  } catch (...) {
    MPI_Barrier(MPI_COMM_WORLD);
    try {
      throw;
    } catch (const std::out_of_range& error) {
      CHECK(error.what() == std::to_string(rank));
    }
  }
}

void check_child_cannot_write_our_variables(int rank) {
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) {
    const bool inherited = kProbe.holds(rank);
    kProbe.store(-7);
    _exit(inherited ? 0 : 1);
  }
  int status = 1;
  CHECK(waitpid(child, &status, 0) == child && status == 0 && kProbe.holds(rank));
}

int outgoing[100000];
int incoming[100000];
thread_local int incoming_thread_local[10];

void check_messages_between_globals(int rank, int size) {
  const int previous = (rank + size - 1) % size;
  for (const int count : {10, 5000, 100000}) {
    for (int* target : {incoming, count == 10 ? incoming_thread_local : incoming}) {
      for (int i = 0; i < count; ++i) outgoing[i] = rank + i, target[i] = -1;
      MPI_Sendrecv(outgoing, count, MPI_INT, (rank + 1) % size, 0, target, count, MPI_INT, previous, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      for (int i = 0; i < count; ++i) CHECK(target[i] == previous + i && outgoing[i] == rank + i);
    }
  }
}

void check_own_loader_error(int rank) {
  const std::string missing = "libmissing-" + std::to_string(rank) + ".so";
  CHECK(!dlopen(missing.c_str(), RTLD_LAZY));
  MPI_Barrier(MPI_COMM_WORLD);
  const char* message = dlerror();
  CHECK(message && std::strstr(message, missing.c_str()) && !dlerror());

  CHECK(!dlsym(RTLD_DEFAULT, "missing_function"));
  message = dlerror();
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(message && std::strstr(message, "missing_function") && !dlerror());
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  const int rank = world_rank();
  check(kProbe, rank);
  check(*linked_probe(), rank);
  check_exception_in_flight(rank);
  check_child_cannot_write_our_variables(rank);
  check_messages_between_globals(rank, world_size());

  check_own_loader_error(rank);

  // Found through the program's own search path, and by odd ranks only after the even ones have changed it.
  if (rank % 2 == 1) MPI_Barrier(MPI_COMM_WORLD);
  void* library = dlopen("libopened.so", RTLD_LAZY);
  CHECK(library && library == dlopen("libopened.so", RTLD_NOW));
  const Probe& opened = *reinterpret_cast<decltype(&opened_probe)>(dlsym(library, "opened_probe"))();
  check(opened, rank);
  if (rank % 2 == 0) MPI_Barrier(MPI_COMM_WORLD);
  CHECK(opened.holds(rank));
  MPI_Finalize();
}
