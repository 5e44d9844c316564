// The shim walks stacks with libunwind. The program must not notice, even if it has a libunwind of its own.
#include <dlfcn.h>
#include <mpi.h>

#include <cstdlib>
#include <cstring>

#include "tests/support/check.h"

namespace {

// With --fold-above, the shim walks the stack of each large allocation.
[[gnu::noinline]] void allocate_meet_and_throw(int rank) {
  void* volatile block = std::malloc(1 << 20);
  std::free(block);
  MPI_Barrier(MPI_COMM_WORLD);
  throw rank;
}

bool comes_from(const char* symbol, const char* library) {
  Dl_info found{};
  return dladdr(dlsym(RTLD_DEFAULT, symbol), &found) != 0 && std::strstr(found.dli_fname, library);
}

}  // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int caught = -1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    allocate_meet_and_throw(rank);
  } catch (int thrown) {
    caught = thrown;
  }
  CHECK(caught == rank);
  CHECK(comes_from("_Unwind_RaiseException", "libgcc_s"));
  CHECK(!dlopen("libunwind.so.8", RTLD_NOLOAD | RTLD_LAZY));
  MPI_Barrier(MPI_COMM_WORLD);

  void* own = dlopen("libunwind.so.8", RTLD_LAZY);
  CHECK(own);
  void* frames[2];
  CHECK(reinterpret_cast<int (*)(void**, int)>(dlsym(own, "unw_backtrace"))(frames, 2) == 2);
  return MPI_Finalize();
}
